/**
 * An operation is something that the owner has a machine do outside any thread, such as a login or a clone. Queries
 * start it, answer its questions and cancel it, so nothing that the owner types is stored. The worker reports every
 * change as a whole view.
 */
import * as v from "valibot";
import { CHOICE_LIMIT, CHOICES_LIMIT } from "../../protocol/choices.ts";
import { defineContract, type QueryDefinition } from "../../protocol/contract.ts";
import { count, id, line, longText, textUpTo } from "../../protocol/fields.ts";

const actionSchema = v.variant("kind", [
  // `question` is the number of the question. The answer to a select question is the index of an option.
  v.object({ kind: v.literal("answer"), question: count, text: v.string() }),
  v.object({ kind: v.literal("cancel") }),
  // Asks for the current view, which may have been sent while the socket was down.
  v.object({ kind: v.literal("show") }),
]);

export type OperationAction = v.InferOutput<typeof actionSchema>;

export const LINK_LIMIT = 1_300;
export const DETAILS_LIMIT = 1_400;

export const operationViewSchema = v.object({
  state: v.picklist(["running", "done", "failed", "cancelled"]),
  title: line,
  /** Plain text, never Markdown. */
  text: longText,
  /** Plain text that the edge shows but never stores, such as the values of settings. */
  details: v.optional(textUpTo(DETAILS_LIMIT)),
  /** The label of the button that ends the operation, if that is not "Cancel". */
  endLabel: v.optional(textUpTo(20)),
  /** A page that the owner must open, and the code to enter there. */
  link: v.optional(textUpTo(LINK_LIMIT)),
  code: v.optional(textUpTo(CHOICE_LIMIT)),
  /** Without `options`, the answer is text. */
  question: v.optional(
    v.object({
      number: count,
      /** The form takes several lines. With `details`, it starts with those. By default it takes one line. */
      form: v.optional(v.picklist(["lines", "details"])),
      options: v.optional(v.pipe(v.array(textUpTo(CHOICE_LIMIT)), v.maxLength(CHOICES_LIMIT))),
    }),
  ),
});

export type OperationView = v.InferOutput<typeof operationViewSchema>;
export type OperationQuestion = NonNullable<OperationView["question"]>;

/** Declares the query that starts an operation. Each of its fields is text, as the owner typed it. */
export function operationQuery<Fields extends v.ObjectEntries>(
  fields: Fields,
): QueryDefinition<v.ObjectSchema<Fields & { operationId: typeof id }, undefined>> & {
  readonly answeredBy: "supervisor";
} {
  return { input: v.object({ ...fields, operationId: id }), result: v.object({}), answeredBy: "supervisor" };
}

export const contract = defineContract({
  queries: {
    "continue-operation": {
      input: v.object({ operationId: id, action: actionSchema }),
      result: v.object({}),
      answeredBy: "supervisor",
    },
  },
  machineEvents: {
    operation: v.object({ operationId: id, view: operationViewSchema }),
  },
});
export const { queries, machineEvents } = contract;
