/** A dialog is a question that pi or the worker asks in a thread. A person's answer to it is a decision. */
import * as v from "valibot";
import { CHOICE_LIMIT } from "./choices.ts";
import { dollars, line, textUpTo } from "./fields.ts";

export const TITLE_LIMIT = 1_400;
export const DETAIL_LIMIT = 100_000;
export const OPTIONS_LIMIT = 1_000;

const title = textUpTo(TITLE_LIMIT);
const detail = textUpTo(DETAIL_LIMIT);

export const questionSchema = v.variant("kind", [
  v.object({ kind: v.literal("confirm"), title }),
  v.object({
    kind: v.literal("select"),
    title,
    options: v.pipe(v.array(textUpTo(CHOICE_LIMIT)), v.minLength(1), v.maxLength(OPTIONS_LIMIT)),
  }),
  v.object({ kind: v.literal("input"), title, placeholder: line, prefill: detail, isLong: v.boolean() }),
  // May pi make this tool call? `detail` is the complete command or edit.
  v.object({ kind: v.literal("approval"), tool: line, detail }),
  // The thread has reached its spend cap. May it spend `more`?
  v.object({ kind: v.literal("cap"), spent: dollars, more: dollars }),
  // May pi load this project's own extensions and settings?
  v.object({ kind: v.literal("trust"), project: line }),
]);
export type Question = v.InferOutput<typeof questionSchema>;

/** The buttons that answer each kind of question. `pick` stands for the select menu. */
export const DIALOG_BUTTONS = {
  confirm: ["yes", "no"],
  select: ["pick", "cancel"],
  input: ["write", "cancel"],
  approval: ["once", "always", "deny"],
  cap: ["more", "halt"],
  trust: ["trust", "distrust", "later"],
} as const;

/** `text` is what was written for `write`, the reason for `deny`, and the option's index for `pick`. */
export const decisionSchema = v.object({ button: v.picklist(Object.values(DIALOG_BUTTONS).flat()), text: v.string() });
export type Decision = v.InferOutput<typeof decisionSchema>;
export type DialogButton = Decision["button"];
