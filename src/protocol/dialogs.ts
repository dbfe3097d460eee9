/** Questions that pi or the worker asks in a thread, and the replies to them. */
import * as v from "valibot";
import { CHOICE_LIMIT } from "./control.ts";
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
  // `detail` is the whole of what would run.
  v.object({ kind: v.literal("approval"), tool: line, detail }),
  v.object({ kind: v.literal("cap"), spent: dollars, more: dollars }),
  v.object({ kind: v.literal("trust"), project: line }),
]);
export type Question = v.InferOutput<typeof questionSchema>;

/** What each kind of question can be answered with. */
export const VERDICTS = {
  confirm: ["yes", "no"],
  select: ["pick", "cancel"],
  input: ["write", "cancel"],
  approval: ["once", "always", "deny"],
  cap: ["more", "halt"],
  trust: ["trust", "distrust", "later"],
} as const;

/** `text` is what was written, the reason for a denial, or the index of what was picked. */
export const rulingSchema = v.object({ verdict: v.picklist(Object.values(VERDICTS).flat()), text: v.string() });
export type Ruling = v.InferOutput<typeof rulingSchema>;
export type Verdict = Ruling["verdict"];
