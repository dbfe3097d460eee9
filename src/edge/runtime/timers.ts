export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Resolves to undefined if `work` takes too long. The timer is cleared, because it would prevent hibernation. */
export function withTimeout<T>(work: Promise<T>, milliseconds: number): Promise<T | undefined> {
  const { promise: timeout, resolve } = Promise.withResolvers<undefined>();
  const timer = setTimeout(() => resolve(undefined), Math.max(0, milliseconds));
  return Promise.race([work, timeout]).finally(() => clearTimeout(timer));
}
