/** The edge's waits that are measured on the real clock. */

/**
 * In milliseconds. They are not settings: the object is mutable only so that a test's entry module can shorten a wait
 * instead of sitting through it.
 */
export const timeouts = {
  /** A REST call to Discord that has no upload. */
  discordCallMs: 10_000,
  /** An interaction that has no response after this long is deferred, because Discord allows only 3 s. */
  deferInteractionMs: 2_000,
  /** An edit can reach Discord before the response that creates the message, so a 404 is retried for this long. */
  replyCreationMs: 5_000,
  /** Discord allows a bot one Gateway identify in this time. */
  identifySpacingMs: 5_000,
  /** Plain messages that wait this long for their machine get a notice. A running machine attaches much sooner. */
  offlineNoticeMs: 4_000,
  /** A message that is held for this long gets a notice that says why. */
  heldNoticeMs: 10_000,
  /** If a worker shows no life for this long after it was sent a message, its machine may be asleep. */
  unansweredMs: 10_000,
  /** If the run of an unattended message begins no new step for this long, its author is told. */
  stalledRunMs: 10 * 60_000,
  /** A Gateway that has had no connection for this long is reported. */
  gatewayDownMs: 30_000,
  /** A deploy drops the worker's socket briefly, so runs and dialogs report a lost worker only after this long. */
  unreachableMs: 15_000,
};

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Resolves to undefined if `work` takes too long. The timer is cleared, because it would prevent hibernation. */
export function withTimeout<T>(work: Promise<T>, milliseconds: number): Promise<T | undefined> {
  const { promise: timeout, resolve } = Promise.withResolvers<undefined>();
  const timer = setTimeout(() => resolve(undefined), Math.max(0, milliseconds));
  return Promise.race([work, timeout]).finally(() => clearTimeout(timer));
}
