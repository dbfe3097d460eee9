/** The frames of the control socket, which connects a worker to the Hub. */
import * as v from "valibot";
import { orUnknown, tagsOf } from "./codec.ts";
import { count, id, numericId, longText } from "./fields.ts";
import { operationViewSchema } from "./operations.ts";
import { QUERY_NAMES, querySchema } from "./queries.ts";

const hubFrame = v.variant("type", [
  // Asks the worker to open a socket to each of these threads.
  v.object({ type: v.literal("attach"), threads: v.array(numericId) }),
  v.object({ type: v.literal("query"), number: count, query: orUnknown("queryName", QUERY_NAMES, querySchema) }),
]);
export const HUB_FRAME_TYPES = tagsOf(hubFrame);
export const hubFrameSchema = orUnknown("type", HUB_FRAME_TYPES, hubFrame);
/** From the Hub to a worker. */
export type HubFrame = v.InferOutput<typeof hubFrameSchema>;

/** The Hub announces no capabilities, so a worker sends a frame only in response to one of the Hub's. */
const machineFrame = v.variant("type", [
  // The edge checks `queryResult` against the query table. Beside an `error` it must be an empty list, because the
  // first release's Hub knows no `error` and closes the socket on anything but a list of choices.
  v.object({ type: v.literal("query-result"), number: count, queryResult: v.unknown(), error: v.optional(longText) }),
  // It is sent only for an operation that the Hub has asked about, which shows that the Hub knows this frame.
  v.object({ type: v.literal("operation"), operationId: id, view: operationViewSchema }),
]);
export const machineFrameSchema = orUnknown("type", tagsOf(machineFrame), machineFrame);
/** From a worker to the Hub. */
export type MachineFrame = v.InferOutput<typeof machineFrameSchema>;
