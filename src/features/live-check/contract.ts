/**
 * How `tiller doctor --live` has the edge call Discord: `POST /live-check`, with the machine's token. Each body is also
 * signed with the bot token, so the route lets a caller do nothing at Discord that it could not do directly.
 */
import * as v from "valibot";
import { numericId } from "../../protocol/fields.ts";

export const liveRequestSchema = v.variant("op", [
  v.object({ op: v.literal("gateway") }),
  // `request` is one of the edge's own requests to Discord. A thread that it creates is assigned to the machine.
  v.object({ op: v.literal("call"), request: v.looseObject({ kind: v.string() }) }),
  // The edge treats the thread as deleted, which stops its run and fails its waiting messages.
  v.object({ op: v.literal("close"), threadId: numericId }),
]);
export type LiveRequest = v.InferOutput<typeof liveRequestSchema>;

export interface GatewayState {
  readonly isOn: boolean;
  readonly warning: string | null;
  /** The latest nonce with `LIVE_NONCE_PREFIX` that the Gateway has brought back. */
  readonly echoedNonce: string | null;
}

/** What the edge answers a press of the check's button with, in order. The CLI looks for these in the thread. */
export const PRESS_TEXTS = {
  deferred: "The press arrived.",
  followUp: "This is a follow-up to the press.",
  edited: "The press arrived, and this is its late response.",
} as const;
