/**
 * An operation is something that the owner has a machine do outside any thread, such as a login or a clone. Queries
 * start it, answer its questions and cancel it, so nothing that the owner types is stored. The worker reports every
 * change as a whole view, in an `operation` frame on the control socket.
 */
import * as v from "valibot";
import { CHOICE_LIMIT, CHOICES_LIMIT, choicesSchema } from "./choices.ts";
import { count, id, line, longText, textUpTo } from "./fields.ts";

const requestSchema = v.variant("kind", [
  // Each text is as the owner typed it. An empty `provider` or `name` was left out.
  v.object({ kind: v.literal("login"), provider: v.string() }),
  v.object({ kind: v.literal("add-project"), folder: v.string() }),
  v.object({ kind: v.literal("clone-project"), url: v.string(), name: v.string() }),
  v.object({ kind: v.literal("remove-project"), name: v.string() }),
]);
export type OperationRequest = v.InferOutput<typeof requestSchema>;

const actionSchema = v.variant("kind", [
  // `question` is the number of the question. The answer to a select question is the index of an option.
  v.object({ kind: v.literal("answer"), question: count, text: v.string() }),
  v.object({ kind: v.literal("cancel") }),
  // Asks for the current view, which may have been sent while the socket was down.
  v.object({ kind: v.literal("show") }),
]);
export type OperationAction = v.InferOutput<typeof actionSchema>;

const autocomplete = { input: v.object({ typed: v.string() }), result: choicesSchema };

/** The `threadId` of a query that is about the machine. */
export const NO_THREAD = "0";

/** The entries of the query table that are about the machine. */
export const MACHINE_QUERIES = {
  /** The model providers that have a login. */
  providers: autocomplete,
  "addable-folders": autocomplete,
  "removable-projects": autocomplete,
  "start-operation": { input: v.object({ operationId: id, request: requestSchema }), result: v.object({}) },
  "continue-operation": { input: v.object({ operationId: id, action: actionSchema }), result: v.object({}) },
};
export type MachineQueryName = keyof typeof MACHINE_QUERIES;
export type MachineAutocomplete = Exclude<MachineQueryName, `${string}-operation`>;

export const LINK_LIMIT = 1_300;

export const operationViewSchema = v.object({
  state: v.picklist(["running", "done", "failed", "cancelled"]),
  title: line,
  /** Plain text, never Markdown. */
  text: longText,
  /** A page that the owner must open, and the code to enter there. */
  link: v.optional(textUpTo(LINK_LIMIT)),
  code: v.optional(textUpTo(CHOICE_LIMIT)),
  /** Without `options`, the answer is text. */
  question: v.optional(
    v.object({
      number: count,
      options: v.optional(v.pipe(v.array(textUpTo(CHOICE_LIMIT)), v.maxLength(CHOICES_LIMIT))),
    }),
  ),
});
export type OperationView = v.InferOutput<typeof operationViewSchema>;
