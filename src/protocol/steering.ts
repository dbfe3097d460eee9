/** The steering rule. The Thread, the driver and eviction all ask it, and nothing else decides "busy". */

/** pi's session, or the Thread's picture of it. */
export interface SessionFlag {
  readonly isStreaming: boolean;
}

export interface Image {
  readonly type: "image";
  readonly data: string;
  readonly mimeType: string;
}

export interface PromptOptions {
  readonly streamingBehavior?: "steer";
  readonly images?: Image[];
}

/** What a submission is meant to do: begin a run, or join the one that is going. */
export type Branch = "start" | "steer";

/**
 * pi has two flags. The session's rises on the first line of starting a run and falls when the run has settled.
 * The agent's (`session.agent.state.isStreaming`) covers the agent loop alone. Between the two rises lies the gap,
 * in which pi awaits its compaction check and every `before_agent_start` handler. There the agent looks idle,
 * yet a plain prompt throws and is gone, while a steer is accepted. So this reads the session's flag.
 */
export function isSessionBusy(session: SessionFlag): boolean {
  return session.isStreaming;
}

export function buildPromptOptions(busy: boolean, images?: Image[]): PromptOptions | undefined {
  const withImages = images?.length ? { images } : undefined;
  return busy ? { streamingBehavior: "steer", ...withImages } : withImages;
}

/** The branch and its options from one reading of the flag, so that they cannot disagree. */
export function planSubmission(
  session: SessionFlag,
  images?: Image[],
): { branch: Branch; options: PromptOptions | undefined } {
  const busy = isSessionBusy(session);
  return { branch: busy ? "steer" : "start", options: buildPromptOptions(busy, images) };
}
