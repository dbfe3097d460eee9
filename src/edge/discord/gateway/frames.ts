/** Parses what Discord's Gateway sends. */
import { GatewayOpcodes } from "discord-api-types/v10";
import * as v from "valibot";
import { numericId as snowflake } from "../../../protocol/fields.ts";
import { messageSchema } from "../api/message.ts";

const frameSchema = v.variant("op", [
  v.object({ op: v.literal(GatewayOpcodes.Dispatch), s: v.number(), t: v.string(), d: v.unknown() }),
  v.object({
    op: v.literal(GatewayOpcodes.Hello),
    d: v.object({ heartbeat_interval: v.pipe(v.number(), v.minValue(100)) }),
  }),
  v.object({ op: v.literal(GatewayOpcodes.InvalidSession), d: v.nullish(v.boolean(), false) }),
  v.object({ op: v.picklist([GatewayOpcodes.Heartbeat, GatewayOpcodes.Reconnect, GatewayOpcodes.HeartbeatAck]) }),
]);
export type GatewayFrame = v.InferOutput<typeof frameSchema>;

const channels = v.optional(
  v.array(v.object({ id: snowflake, type: v.number(), last_message_id: v.nullish(snowflake) })),
  [],
);

const dispatchSchema = v.variant("t", [
  v.object({
    t: v.literal("READY"),
    d: v.object({
      session_id: v.string(),
      resume_gateway_url: v.string(),
      guilds: v.array(v.object({ id: snowflake })),
    }),
  }),
  v.object({ t: v.literal("RESUMED") }),
  v.object({
    t: v.literal("GUILD_CREATE"),
    d: v.object({
      id: snowflake,
      unavailable: v.optional(v.boolean(), false),
      channels,
      threads: channels,
      roles: v.optional(
        v.array(v.object({ id: snowflake, tags: v.optional(v.object({ bot_id: v.optional(snowflake) })) })),
        [],
      ),
    }),
  }),
  v.object({ t: v.picklist(["MESSAGE_CREATE", "MESSAGE_UPDATE"]), d: messageSchema }),
  v.object({ t: v.literal("MESSAGE_DELETE"), d: v.object({ id: snowflake, channel_id: snowflake }) }),
  v.object({ t: v.literal("MESSAGE_DELETE_BULK"), d: v.object({ ids: v.array(snowflake), channel_id: snowflake }) }),
  v.object({ t: v.literal("THREAD_DELETE"), d: v.object({ id: snowflake }) }),
]);
export type Dispatch = v.InferOutput<typeof dispatchSchema>;

export function parseGatewayFrame(data: unknown): GatewayFrame | null {
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), frameSchema), data);
  return result.success ? result.output : null;
}

/** Returns null for an event that the edge does not use. */
export function parseDispatch(frame: unknown): Dispatch | null {
  const result = v.safeParse(dispatchSchema, frame);
  return result.success ? result.output : null;
}
