/** The steering rule, which alone decides whether a message starts a run or steers one. */

/** pi's session, or what the Thread knows of it. */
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

/** What a submission is meant to do: begin a run, or steer the one in progress. */
export type SteeringBranch = "start" | "steer";

/**
 * pi has two busy flags. The session's is true from the start of a run until the run has settled. The agent's
 * (`session.agent.state.isStreaming`) becomes true later, after pi has awaited its compaction check and every
 * `before_agent_start` handler. In that gap the agent looks idle, but a plain prompt throws and is lost, while a steer
 * is accepted. So this reads the session's flag.
 */
export function isSessionBusy(session: SessionFlag): boolean {
  return session.isStreaming;
}

export function buildPromptOptions(busy: boolean, images?: Image[]): PromptOptions | undefined {
  const withImages = images?.length ? { images } : undefined;
  return busy ? { streamingBehavior: "steer", ...withImages } : withImages;
}

/** Derives the branch and its options from one read of the flag, so that they cannot disagree. */
export function planSubmission(
  session: SessionFlag,
  images?: Image[],
): { branch: SteeringBranch; options: PromptOptions | undefined } {
  const busy = isSessionBusy(session);
  return { branch: busy ? "steer" : "start", options: buildPromptOptions(busy, images) };
}
