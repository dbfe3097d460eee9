/** Runs a command until a signal or a fault ends it, and then stops what it started, last first. */
import { SetupError } from "../protocol/settings.ts";

export type Defer = (stop: () => unknown) => void;

/** `start` resolves when all is up, with a promise of the fault that would end it. */
export async function runUntilEnded(start: (defer: Defer) => Promise<{ fault: Promise<SetupError> }>): Promise<void> {
  const stops: (() => unknown)[] = [];
  const signalled = new Promise<void>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve());
  });
  let exitCode = 0;
  try {
    const running = start((stop) => stops.push(stop)).then(async ({ fault }) => Promise.reject(await fault));
    await Promise.race([running, signalled]);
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
