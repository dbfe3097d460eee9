/** The frames of the control socket, which connects a worker to the Hub. */
import * as v from "valibot";
import { count, id, numericId, longText } from "./fields.ts";
import { operationViewSchema } from "./operations.ts";
import { querySchema } from "./queries.ts";

export const hubFrameSchema = v.variant("type", [
  // Asks the worker to open a socket to each of these threads.
  v.object({ type: v.literal("attach"), threads: v.array(numericId) }),
  v.object({ type: v.literal("query"), number: count, query: querySchema }),
]);
/** From the Hub to a worker. */
export type HubFrame = v.InferOutput<typeof hubFrameSchema>;

export const machineFrameSchema = v.variant("type", [
  // The edge checks `queryResult` against the query table.
  v.object({ type: v.literal("query-result"), number: count, queryResult: v.unknown() }),
  v.object({ type: v.literal("query-error"), number: count, error: longText }),
  v.object({ type: v.literal("operation"), operationId: id, view: operationViewSchema }),
]);
/** From a worker to the Hub. */
export type MachineFrame = v.InferOutput<typeof machineFrameSchema>;
