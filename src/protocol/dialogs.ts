/** A dialog is a question that pi or the worker asks in a thread. A person's answer to it is a decision. */
import * as v from "valibot";
import { createPayload, type DataOf, payloadEntries, type PayloadType } from "./contract.ts";
import { CHOICE_LIMIT } from "./choices.ts";
import { count, dollars, line, paths, textUpTo } from "./fields.ts";

export const TITLE_LIMIT = 1_400;
export const DETAIL_LIMIT = 100_000;
export const OPTIONS_LIMIT = 1_000;
const OPTION_TEXT_LIMIT = 2_000;
/** The size of a select's `details` as JSON. With the largest possible title and options, the question fits a frame. */
const DETAILS_JSON_LIMIT = 350_000;

const title = textUpTo(TITLE_LIMIT);
const detail = textUpTo(DETAIL_LIMIT);

/** The list may be as long as fits `DETAILS_JSON_LIMIT`, so the worker shortens it as it does any list that is too long. */
const optionDetails = v.lazy((input) => {
  let size = 0;
  const firstBeyond = (Array.isArray(input) ? input : []).findIndex(
    (text) => (size += JSON.stringify(String(text).slice(0, OPTION_TEXT_LIMIT)).length + 1) > DETAILS_JSON_LIMIT,
  );
  const limit = firstBeyond < 0 ? OPTIONS_LIMIT : Math.min(firstBeyond, OPTIONS_LIMIT);
  return v.pipe(v.array(textUpTo(OPTION_TEXT_LIMIT)), v.maxLength(limit));
});

export const questionSchema = v.variant("kind", [
  v.object({ kind: v.literal("confirm"), title }),
  v.object({
    kind: v.literal("select"),
    title,
    options: v.pipe(v.array(textUpTo(CHOICE_LIMIT)), v.minLength(1), v.maxLength(OPTIONS_LIMIT)),
    /** The options' full texts, in the same order. It is sent only if one of them is longer than `CHOICE_LIMIT`. */
    details: v.optional(optionDetails),
  }),
  v.object({ kind: v.literal("input"), title, placeholder: line, prefill: detail, isLong: v.boolean() }),
  // May pi make this tool call? `detail` is the complete command or edit.
  v.object({ kind: v.literal("approval"), tool: line, detail }),
  // The thread has reached its spend cap. May it spend `more`? With `isShared`, other threads count towards it too.
  v.object({ kind: v.literal("cap"), spent: dollars, more: dollars, isShared: v.optional(v.boolean()) }),
  // May pi load this project's own extensions and settings?
  v.object({ kind: v.literal("trust"), project: line }),
  // May a sandboxed command connect to this host?
  v.object({ kind: v.literal("host"), host: line }),
  // May pi use this tool, which runs outside the project's sandbox? `detail` is the complete call.
  v.object({ kind: v.literal("extension-tool"), tool: line, detail }),
  // The sandbox, which is on by default, cannot start. `cause` has the fix too. May the project's threads run without it?
  v.object({ kind: v.literal("sandbox-failed"), project: line, cause: title }),
  // The same, where a setting asks for the sandbox, so that nothing can run without it.
  v.object({ kind: v.literal("sandbox-required"), project: line, cause: title }),
  // May sandboxed commands use this folder, port of the machine, or environment variable? `reason` is the model's text.
  v.object({
    kind: v.literal("access"),
    resource: v.picklist(["folder", "writable-folder", "port", "variable"]),
    target: title,
    reason: line,
  }),
  // May this one command run outside the sandbox? `detail` is the complete command.
  v.object({ kind: v.literal("outside-command"), detail, reason: line }),
  // May these commits be pushed? `subjects` are those of the latest ones. With `isForced`, the push replaces commits.
  v.object({
    kind: v.literal("push"),
    remote: line,
    branch: line,
    commitCount: count,
    subjects: v.pipe(v.array(line), v.maxLength(5)),
    isForced: v.boolean(),
    isDefaultBranch: v.boolean(),
  }),
  // May this commit or push go on, although it adds secrets? Each of `files` is a path and the first such line's number.
  v.object({ kind: v.literal("secret"), action: v.picklist(["commit", "push"]), files: paths, fileCount: count }),
  // One of the `questions` of a feature's contract.
  v.object({ kind: v.literal("feature"), ...payloadEntries }),
]);
export type Question = v.InferOutput<typeof questionSchema>;
export type SelectQuestion = Extract<Question, { kind: "select" }>;
export type CoreQuestion = Exclude<Question, { kind: "feature" }>;

export function createQuestion<Type extends PayloadType>(type: Type, data: DataOf<Type>): Question {
  return { kind: "feature", ...createPayload(type, data) };
}

/**
 * The buttons that answer each of the core's questions. `pick` stands for the select menu. `always` applies to the thread
 * for an approval, and to the project otherwise. `never` is a denial that is remembered for the project.
 */
export const DIALOG_BUTTONS = {
  confirm: ["yes", "no"],
  select: ["pick", "cancel"],
  input: ["write", "cancel"],
  approval: ["once", "always", "deny"],
  cap: ["more", "halt"],
  trust: ["trust", "distrust", "later"],
  host: ["once", "always", "deny"],
  "extension-tool": ["once", "always", "deny"],
  "sandbox-failed": ["retry", "unsandboxed"],
  "sandbox-required": ["retry"],
  access: ["once", "always", "deny", "never"],
  "outside-command": ["once", "deny", "never"],
  push: ["yes", "no"],
  secret: ["yes", "no"],
} as const;

/** A feature's question can have any of these buttons. */
const ALL_BUTTONS = [...Object.values(DIALOG_BUTTONS).flat(), "install", "skip"] as const;

/** The reason with which the worker itself denies a request to act outside the sandbox that nobody could read whole. */
export const HIDDEN_COMMAND =
  "This was refused without asking anyone: a part of it looks like a secret and would be hidden, so nobody could check it. Take the secret from a variable or a file instead of writing it out.";

/** `text` is what was written for `write`, the reason for `deny`, and the option's index for `pick`. */
export const decisionSchema = v.object({ button: v.picklist(ALL_BUTTONS), text: v.string() });
export type Decision = v.InferOutput<typeof decisionSchema>;
export type DialogButton = Decision["button"];
