/** Runs a command until a signal or a fault ends it, and then stops what it started, last first. */
import { SetupError } from "../protocol/settings.ts";

export type Defer = (stop: () => unknown) => void;

export interface Running {
  /** What would end it. */
  readonly fault: Promise<SetupError>;
  /** Lets the work in hand end. */
  readonly drain?: () => Promise<void>;
}

function signalled(...signals: NodeJS.Signals[]): Promise<void> {
  return new Promise((resolve) => signals.forEach((signal) => process.on(signal, () => resolve())));
}

/** `start` resolves when all is up. SIGTERM drains first; Ctrl-C and a closed terminal do not. */
export async function runUntilEnded(start: (defer: Defer) => Promise<Running>): Promise<void> {
  const stops: (() => unknown)[] = [];
  let running: Running | undefined;
  let exitCode = 0;
  try {
    await Promise.race([
      signalled("SIGINT", "SIGHUP"),
      signalled("SIGTERM").then(() => running?.drain?.()),
      start((stop) => stops.push(stop)).then(async (up) => Promise.reject(await (running = up).fault)),
    ]);
  } catch (error) {
    console.error(error instanceof SetupError ? error.message : error);
    exitCode = 1;
  }
  for (let stop = stops.pop(); stop; stop = stops.pop()) await stop();
  process.exit(exitCode);
}

/** Runs a command that ends by itself, with its exit status. An extension of pi's may have left a timer behind. */
export async function runOnce(run: () => Promise<number>): Promise<void> {
  const exitCode = await run().catch((error: unknown) => {
    console.error(error instanceof SetupError ? error.message : error);
    return 1;
  });
  process.stdout.write("", () => process.exit(exitCode));
}
