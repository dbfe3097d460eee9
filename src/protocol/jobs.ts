/** A job is a command that the worker carries out without the model. It takes its turn in the inbox like a message. */
import * as v from "valibot";
import { cause, count, dollars, line } from "./fields.ts";

export const FILES_LISTED = 15;

export const jobSchema = v.variant("kind", [
  v.object({ kind: v.picklist(["model", "thinking"]), wanted: v.string() }),
  v.object({ kind: v.literal("cap"), dollars }),
  v.object({ kind: v.literal("compact"), instructions: v.string() }),
  v.object({ kind: v.literal("commit"), message: v.string() }),
  // `before` names one of the session's messages, or is empty for all of them.
  v.object({ kind: v.literal("fork"), before: v.string(), prompt: v.string() }),
  // `open` only opens the session, and tells where it stands.
  v.object({ kind: v.picklist(["export", "diff", "push", "merge", "open"]) }),
]);
export type Job = v.InferOutput<typeof jobSchema>;

/** These wait for a run to end, and are never repeated unasked after a crash. The others can be, at any moment. */
export function isWeighty({ kind }: Job): boolean {
  return kind === "compact" || kind === "commit" || kind === "push" || kind === "merge";
}

/** A file that came in `upload` events. With no pieces it was too large, and is at `path` on the machine. */
const upload = v.object({ name: line, size: count, pieces: count, path: cause });
export type Uploaded = v.InferOutput<typeof upload>;

/** `lines` is null for a binary file. `isOthers`: the thread's runs did not make this change, or not all of it. */
const change = v.object({
  path: line,
  how: v.picklist(["new", "changed", "deleted"]),
  lines: v.nullable(v.tuple([count, count])),
  isOthers: v.boolean(),
});
export type FileChange = v.InferOutput<typeof change>;

const diff = v.object({
  kind: v.literal("diff"),
  branch: line,
  /** What the thread's own branch would be merged into. */
  base: v.nullable(line),
  files: v.pipe(v.array(change), v.maxLength(FILES_LISTED)),
  total: v.object({ files: count, added: count, removed: count, others: count }),
  offers: v.array(v.picklist(["commit", "push", "merge"])),
  upload: v.nullable(upload),
});

export const reportSchema = v.variant("kind", [
  v.object({ kind: v.literal("model"), model: line, thinking: line }),
  v.object({ kind: v.literal("cap"), cap: dollars, spent: dollars }),
  v.object({ kind: v.literal("compacted"), tokens: count }),
  v.object({ kind: v.literal("exported"), upload }),
  diff,
  v.object({ kind: v.literal("committed"), commit: line, files: count, left: count }),
  v.object({ kind: v.literal("pushed"), remote: line, branch: line }),
  v.object({ kind: v.literal("merged"), base: line }),
  v.object({ kind: v.literal("conflict"), base: line, files: v.pipe(v.array(line), v.maxLength(FILES_LISTED)) }),
  v.object({ kind: v.literal("forked") }),
  v.object({ kind: v.literal("opened"), messages: count, lastAnswer: cause }),
]);
export type Report = v.InferOutput<typeof reportSchema>;
