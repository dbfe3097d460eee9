/** `/diff` and Review. A review is a stored diff, which people page through. Its file and page numbers start at 0. */
import * as v from "valibot";
import { CHOICES_LIMIT } from "../../protocol/choices.ts";
import { defineContract } from "../../protocol/contract.ts";
import { jobFileSchema } from "../../protocol/core-contract.ts";
import { count, FILES_LISTED, id, line, numericId, textUpTo } from "../../protocol/fields.ts";

/** With the heading and the fences of a code block, this much code fits one message. */
export const PAGE_LIMIT = 1_400;

export const fileChangeSchema = v.object({
  path: line,
  how: v.picklist(["new", "changed", "deleted"]),
  /** The path that it had, if it was renamed. */
  from: v.optional(line),
  /** Lines added and removed, or null for a binary file. */
  lines: v.nullable(v.tuple([count, count])),
  /** In bytes. It is given only for a file that is too large to be compared. */
  size: v.optional(count),
  /** Something other than this thread's runs changed the file. */
  hasOutsideChanges: v.boolean(),
});
export type FileChange = v.InferOutput<typeof fileChangeSchema>;

/** `review` is the id of the job that stored the diff. A page beyond a file's last stands for its last. */
const pageAddressSchema = v.object({ review: numericId, file: count, page: count });
export type PageAddress = v.InferOutput<typeof pageAddressSchema>;

const reviewPageSchema = v.object({
  ...pageAddressSchema.entries,
  fileCount: count,
  pageCount: count,
  change: fileChangeSchema,
  /** Lines of a unified diff. It is empty if the file has no text to show. */
  code: textUpTo(PAGE_LIMIT),
  /** The file's diff goes on after its last page. */
  isCut: v.boolean(),
  /** Files to jump to: those around this one, and a few that are spread over the rest. */
  menu: v.pipe(v.array(v.object({ file: count, path: line })), v.maxLength(CHOICES_LIMIT)),
});
export type ReviewPage = v.InferOutput<typeof reviewPageSchema>;

export const diffSchema = v.object({
  kind: v.literal("diff"),
  branch: line,
  /** The branch that the thread's own branch would be merged into, if it has one. */
  base: v.nullable(line),
  files: v.pipe(v.array(fileChangeSchema), v.maxLength(FILES_LISTED)),
  /** `others` counts the files with outside changes. */
  total: v.object({ files: count, added: count, removed: count, others: count }),
  /** The names of the buttons to show, in order. The features that land work say what each name stands for. */
  actions: v.array(line),
  /** Sentences about what the list leaves out, or what keeps a button from working. */
  notes: v.pipe(v.array(line), v.maxLength(5)),
  /** What other features say about the work, such as whether its check has passed. Each starts with its own mark. */
  remarks: v.optional(v.array(line)),
  upload: v.nullable(jobFileSchema),
  firstPage: v.optional(reviewPageSchema),
  /** The thread works in the project's own folder. */
  isShared: v.optional(v.boolean()),
  /** What the buttons carry: the fingerprint of all that this diff shows. */
  shown: v.optional(line),
  /** The commits that a push would send, and the subjects of the latest ones. */
  unpushed: v.optional(v.object({ count, subjects: v.pipe(v.array(line), v.maxLength(3)) })),
  /** It shows one turn, and lacks the buttons that would land more than that. */
  isPartial: v.optional(v.boolean()),
  /** Open PR made this commit, and went no further, because hooks changed its files. */
  committed: v.optional(line),
});

export type Diff = v.InferOutput<typeof diffSchema>;

export const contract = defineContract({
  jobs: {
    diff: { input: v.object({}), result: diffSchema, waitsForRun: false, isRepeatable: true },
    /** Like `diff`, for what one turn changed. `turn` is the id of its first entry, or empty for the last turn. */
    review: { input: v.object({ turn: v.string() }), result: diffSchema, waitsForRun: false, isRepeatable: true },
  },
  queries: {
    "review-page": { input: pageAddressSchema, result: reviewPageSchema, answeredBy: "supervisor" },
  },
  events: {
    /** A run has ended, and its turn has changed files. `turn` is what the `review` job takes. */
    changes: v.object({ turn: id, files: count, added: count, removed: count }),
  },
});
export const { jobs, queries, events } = contract;
