/** What other features can add to a move. Contribute to it in the supervisor. */
import type { Home } from "../../../host/home.ts";
import { ContributionPoint } from "../../../protocol/contract.ts";
import type { ThreadRepository } from "../../../worker/git/thread-repository.ts";

/** What a feature stores for a thread outside its record. The record itself moves without this. */
export interface MovedState {
  /** It must be unique among the features. */
  readonly name: string;
  /** On the source. The text passes through the edge, so it must have no secret. */
  read(home: Home, threadId: string): Promise<string>;
  /** On the source: the git objects that the state names. They arrive in the target's object store. */
  listObjects?(repository: ThreadRepository): string[];
  /** On the target, before the record and the session files are there. Parse `text`: another machine wrote it. */
  write(home: Home, threadId: string, text: string): Promise<void>;
  /** On the machine that does not own the thread when the move has ended. It can be called again. */
  remove(home: Home, threadId: string): void | Promise<void>;
}

export const movedState = new ContributionPoint<MovedState>();
