/** A review is a stored diff, which people page through. Its file and page numbers start at 0. */
import * as v from "valibot";
import { CHOICES_LIMIT } from "./choices.ts";
import { count, line, numericId, textUpTo } from "./fields.ts";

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
export const pageAddressSchema = v.object({ review: numericId, file: count, page: count });
export type PageAddress = v.InferOutput<typeof pageAddressSchema>;

export const reviewPageSchema = v.object({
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
