/**
 * Child threads, which pi starts, and Merge into parent, which forks have too. docs/reference/children.md has the
 * rules. Until a child has a thread, it is known by the id of its request, which is also that of the fork from which it
 * starts.
 */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { count, dollars, line, longText, numericId, paths, PROMPT_LIMIT, textUpTo } from "../../protocol/fields.ts";

/** This many children start without a person's confirmation. */
export const UNCONFIRMED_LIMIT = 5;
/** A thread can have this many children that have not ended. Their post and its buttons then fit one message. */
export const CHILDREN_LIMIT = 20;
/** The parent's model gets this much of a child's answer. */
const ANSWER_LIMIT = 20_000;

/** The id of a child's first message, whose `topic` is "start", or of a message that tells the parent's pi about it. */
export function messageIdFor(requestId: string, topic: string, parentId?: string): string {
  return ["child", requestId, topic, parentId ?? []].flat().join("-");
}

/** Returns an empty string for any other message. */
export function requestIdOf(messageId: string): string {
  return /^child-(\d+)-/.exec(messageId)?.[1] ?? "";
}

/** `messageId` is that of a child's first message. */
export function parentIdOf(messageId: string): string {
  return messageId.split("-")[3] ?? "";
}

const totals = { fileCount: count, added: count, removed: count };

/** What a child or a fork has changed since it began. */
export const workSchema = v.object({
  /** What a Merge into parent button carries: the fingerprint of the thread's files. */
  shown: line,
  ...totals,
  files: paths,
  check: v.picklist(["none", "passed", "failed", "unchecked"]),
});
export type Work = v.InferOutput<typeof workSchema>;

export const ENDINGS = ["done", "failed", "stopped", "deleted"] as const;

/** How a child's task ended. `cause` is that of a failure. */
export const endingSchema = v.object({ kind: v.picklist(ENDINGS), cause: v.string(), answer: v.string() });
export type Ending = v.InferOutput<typeof endingSchema>;

/** What a child's Thread tells its parent's, by way of the Hub. One with a higher `version` replaces any other. */
export const statusSchema = v.object({
  id: numericId,
  version: v.number(),
  /** Null if no thread could be opened. */
  threadId: v.nullable(v.string()),
  state: v.picklist(["working", "waiting", "asking", "paused", ...ENDINGS]),
  spent: dollars,
  work: v.nullable(workSchema),
  /** The ending that the parent's pi is to hear of. It stays when people give the child more to do. */
  ending: v.nullable(endingSchema),
});
export type ChildStatus = v.InferOutput<typeof statusSchema>;

/** The response to `GET /threads/ID/child-refusal`: why the thread cannot have children, or null if it can. */
export const refusalSchema = v.object({ refusal: v.nullable(v.string()) });

const mergedEntries = {
  thread: numericId,
  ...totals,
  /** The submodules and nested repositories whose changes no merge takes. */
  skipped: paths,
};

const mergeResultSchema = v.variant("kind", [
  v.object({ kind: v.literal("merged"), ...mergedEntries }),
  // The other files are merged.
  v.object({ kind: v.literal("conflict"), ...mergedEntries, conflicts: paths }),
  v.object({ kind: v.literal("unchanged"), thread: numericId, skipped: paths }),
  // The thread's files are no longer those that the button's message showed.
  v.object({ kind: v.literal("outdated"), thread: numericId, work: workSchema }),
]);
export type MergeResult = v.InferOutput<typeof mergeResultSchema>;

export const contract = defineContract({
  jobs: {
    /** A child's or a fork's own job, when pi is idle. `work` is null if the thread has no parent to merge into. */
    "summarize-work": {
      input: v.object({}),
      result: v.object({ answer: textUpTo(ANSWER_LIMIT), work: v.nullable(workSchema) }),
      waitsForRun: false,
      isRepeatable: true,
      isSideTask: true,
    },
    /** The parent's job for Merge into parent. `thread` is the child or the fork. */
    "merge-thread": {
      input: v.object({ thread: v.string(), shown: v.string() }),
      result: mergeResultSchema,
      waitsForRun: true,
      isRepeatable: false,
    },
  },
  events: {
    /** pi has called `start_thread`. It comes from the session file. */
    "child-requested": v.object({ id: numericId, prompt: textUpTo(PROMPT_LIMIT) }),
    /** All merges that the conversation now has, oldest first. It comes from the session file, after a merge or an undo. */
    "threads-merged": v.object({ merges: v.array(v.object({ thread: numericId, shown: line })) }),
    /** From the Hub to a parent. */
    "child-status": statusSchema,
    /** From the Hub to a child. `stopId` identifies the press of the button. */
    "child-stop": v.object({ stopId: longText }),
  },
});
export const { jobs, events } = contract;
