/** Starting a thread from an issue, a pull request or a branch, and reading the project's issues and checks. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { count, line, longText } from "../../protocol/fields.ts";

/** The most issues and pull requests whose text one message brings. */
export const QUOTED_LIMIT = 3;

export const itemSchema = v.object({ kind: v.picklist(["issue", "pull"]), number: count, url: longText, title: line });
export type Item = v.InferOutput<typeof itemSchema>;

export const outcomeSchema = v.picklist([
  // The thread only has the text.
  "issue",
  "closed-issue",
  "ended-pull",
  "other-place",
  // The thread works on `branch`, and pushes to it.
  "continued",
  // The thread has the commits of `branch`, but pushes to a branch of its own.
  "main-branch",
  "locked-fork",
  "deleted-fork",
]);
export type Outcome = v.InferOutput<typeof outcomeSchema>;

const startedFromSchema = v.object({
  item: v.optional(itemSchema),
  outcome: outcomeSchema,
  branch: v.optional(line),
  /** The code is from a fork, whose name is "" if it was deleted. */
  fork: v.optional(line),
  /** The first message was only a link, which makes a poor name for the thread. */
  isBareLink: v.boolean(),
});
export type StartedFrom = v.InferOutput<typeof startedFromSchema>;

export const contract = defineContract({
  jobs: {
    /** The owner lets the fork's code have all that the project's own code gets. */
    "trust-fork": {
      input: v.object({}),
      result: v.object({}),
      waitsForRun: true,
      isRepeatable: true,
      isOwnerOnly: true,
    },
  },
  events: {
    "started-from": startedFromSchema,
    /** The thread has a fork's code that it did not start from by name: it is a `/fork`, or its `base` is in a fork. */
    "untrusted-code": v.object({}),
    /** pi gets the text of these too, but they have no part in where the thread works. */
    "also-quoted": v.object({ items: v.pipe(v.array(itemSchema), v.maxLength(QUOTED_LIMIT)) }),
  },
});
export const { jobs, events } = contract;
