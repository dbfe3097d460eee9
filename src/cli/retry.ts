import { setTimeout as sleep } from "node:timers/promises";

export interface RetryOptions {
  /** Any other error is thrown at once. */
  readonly on: readonly (new (message: string) => Error)[];
  /** From this time on, every error is thrown. By default there is no end. */
  readonly deadline?: number;
  readonly maxWaitMs?: number;
  readonly onRetry?: (error: Error) => void;
}

/** Repeats `attempt` with exponential back-off until it succeeds. */
export async function retry<T>(attempt: () => Promise<T>, options: RetryOptions): Promise<T> {
  const { on, deadline = Infinity, maxWaitMs = 30_000, onRetry } = options;
  for (let waitMs = 500; ; waitMs = Math.min(2 * waitMs, maxWaitMs)) {
    try {
      return await attempt();
    } catch (error) {
      if (!on.some((type) => error instanceof type) || Date.now() >= deadline) throw error;
      onRetry?.(error as Error);
      await sleep(waitMs);
    }
  }
}
