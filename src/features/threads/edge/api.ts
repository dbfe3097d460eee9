/** What other features add to `/threads`, and what they can learn from it. */
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import { ContributionPoint } from "../../../protocol/contract.ts";

export { Audiences } from "./audiences.ts";
export { parseWords, wordsNotIn } from "./words.ts";

/** The words for each state that a feature's `findAttentionState` hook returns. */
export const attentionStates = new ContributionPoint<Readonly<Record<string, string>>>();

export interface ConversationSearch {
  readonly userId: string;
  readonly words: readonly string[];
  /** The latest comes first. `required` are the words that the thread's conversation must have. */
  readonly threads: readonly {
    readonly threadId: string;
    readonly machineId: string | null;
    readonly required: readonly string[];
  }[];
}

export interface MatchedLine {
  readonly speaker: "user" | "pi";
  readonly line: string;
}

export interface Findings {
  /** By the id of each thread that has its required words. The line is null if its conversation has no word at all. */
  readonly matches: ReadonlyMap<string, MatchedLine | null>;
  /** A sentence of plain text for each machine that did not search all of its threads. */
  readonly gaps: readonly string[];
}

/** Searches what was said in threads, which the Hub's index does not have. It is called outside a step. */
export const conversationSearches = new ContributionPoint<
  (hub: FeatureHub, search: ConversationSearch) => Promise<Findings>
>();
