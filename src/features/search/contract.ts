/** Searching and reading what was said in threads. The machines have the text, and the edge decides who gets it. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { count, id, line, longText, numericId, textUpTo } from "../../protocol/fields.ts";

/** The most threads that one machine reports. With a line each, they must fit one frame. */
export const MATCH_LIMIT = 2_000;
export const EXCERPT_LIMIT = 160;
/** How much of a conversation pi gets at a time, in UTF-16 units. */
export const PAGE_LIMIT = 20_000;

const speaker = v.picklist(["user", "pi"]);
const messageSchema = v.object({ speaker, text: v.string() });
export type Message = v.InferOutput<typeof messageSchema>;

/** What to read of a conversation: a page, of which page 1 has the end, or `LAST_ANSWER`. */
const partSchema = v.nullable(count);
export const LAST_ANSWER = null;
export type Part = v.InferOutput<typeof partSchema>;

const lookupSchema = v.variant("kind", [
  v.object({ kind: v.literal("search"), query: line }),
  v.object({ kind: v.literal("read"), threadId: numericId, part: partSchema }),
]);
export type Lookup = v.InferOutput<typeof lookupSchema>;

const outcomeSchema = v.variant("kind", [
  /** `json` is what pi gets as quoted material. */
  v.object({ kind: v.literal("found"), json: v.string() }),
  /** The thread is not one that pi may read, or does not exist. */
  v.object({ kind: v.literal("refused"), cause: longText }),
  v.object({ kind: v.literal("failed"), cause: longText }),
]);
export type LookupOutcome = v.InferOutput<typeof outcomeSchema>;

export const contract = defineContract({
  queries: {
    "search-conversations": {
      input: v.object({
        words: v.array(line),
        /** Each group lists the threads that must have the same words. */
        groups: v.array(v.object({ required: v.array(line), threadIds: v.array(numericId) })),
      }),
      result: v.object({
        matches: v.array(
          v.object({
            /** The thread's place among those of all groups. An id could be mistaken for a secret, and be hidden. */
            index: count,
            best: v.nullable(v.object({ speaker, line: textUpTo(EXCERPT_LIMIT) })),
          }),
        ),
        /** How many threads were left when time ran out, or when `MATCH_LIMIT` was reached. */
        unsearched: count,
      }),
      answeredBy: "supervisor",
    },
    "read-conversation": {
      input: v.object({ part: partSchema }),
      result: v.object({ messages: v.array(messageSchema), pageCount: count }),
      answeredBy: "supervisor",
    },
  },
  events: {
    /** pi wants something from other threads. The Thread answers with `lookup-outcome`. */
    "thread-lookup": v.object({ id, lookup: lookupSchema }),
  },
  requests: {
    "lookup-outcome": v.object({ id, outcome: outcomeSchema }),
  },
});
export const { queries, events, requests } = contract;
