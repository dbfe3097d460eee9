/** Runs a command until a signal or a fatal error ends it, and then stops what it started in reverse order. */
import { SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";
import { recordInLog } from "./log.ts";

/** Registers a clean-up function, which runs when the command ends. */
export type Defer = (stop: () => unknown) => void;

export interface Running {
  /** Resolves with the error if the command cannot continue. */
  readonly fatalError: Promise<SetupError>;
  /** Waits for the runs in progress to finish. */
  readonly drain?: () => Promise<void>;
}

function waitForSignal(...signals: NodeJS.Signals[]): Promise<void> {
  return new Promise((resolve) => signals.forEach((signal) => process.on(signal, () => resolve())));
}

/** `start` resolves once everything is running. SIGTERM drains before stopping; Ctrl-C and a closed terminal do not. */
export async function runUntilStopped(start: (defer: Defer) => Promise<Running>): Promise<void> {
  const cleanups: (() => unknown)[] = [];
  let running: Running | undefined;
  let exitCode = 0;
  try {
    await Promise.race([
      waitForSignal("SIGINT", "SIGHUP"),
      waitForSignal("SIGTERM").then(() => running?.drain?.()),
      start((stop) => cleanups.push(stop)).then(async (up) => Promise.reject(await (running = up).fatalError)),
    ]);
  } catch (error) {
    console.error(error instanceof SetupError ? error.message : error);
    recordInLog("error", describeError(error));
    exitCode = 1;
  }
  for (let stop = cleanups.pop(); stop; stop = cleanups.pop()) await stop();
  recordInLog("info", "Stopped.");
  process.exit(exitCode);
}

/**
 * Runs a command that ends by itself, and exits with the code that it returns. The exit is explicit because a pi
 * extension may have left a timer that keeps the process alive.
 */
export async function runOnce(run: () => Promise<number>): Promise<void> {
  const exitCode = await run().catch((error: unknown) => {
    console.error(error instanceof SetupError ? error.message : error);
    return 1;
  });
  process.stdout.write("", () => process.exit(exitCode));
}
