/** The Steps button on a run that has ended, which shows all of that run's steps and remarks, a page at a time. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { count, line, longText } from "../../protocol/fields.ts";

const itemSchema = v.variant("kind", [
  // `output` is the end of what a failed step has printed.
  v.object({
    kind: v.literal("step"),
    tool: line,
    subject: longText,
    state: v.picklist(["done", "failed", "unfinished"]),
    output: line,
  }),
  // What the model wrote between two steps.
  v.object({ kind: v.literal("remark"), text: longText }),
]);
export type Item = v.InferOutput<typeof itemSchema>;

/** `entry` is the number of the session file's entry at which the run begins. Pages count from 0. */
const addressSchema = v.object({ session: count, entry: count, page: count });
export type PageAddress = v.InferOutput<typeof addressSchema>;

const pageSchema = v.object({ items: v.array(itemSchema), page: count, pageCount: count, stepCount: count });
export type StepsPage = v.InferOutput<typeof pageSchema>;

export const contract = defineContract({
  queries: { steps: { input: addressSchema, result: pageSchema, answeredBy: "session" } },
});
export const { queries } = contract;
