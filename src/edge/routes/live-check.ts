/** The route of `tiller doctor --live`. See protocol/live-check.ts. */
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import * as v from "valibot";
import { type GatewayState, liveRequestSchema } from "../../protocol/live-check.ts";
import type { DiscordRequest } from "../discord/api/requests.ts";
import { callDiscord } from "../discord/api/rest.ts";
import { callGateway, callHub, callThread, settingsOf } from "../discord/env.ts";
import { hasHubSignature } from "./hook-request.ts";
import { authenticate, type MachineEnv } from "./machines.ts";

export const liveCheckRoutes = new Hono<MachineEnv>().post(
  "/live-check",
  authenticate,
  bodyLimit({ maxSize: 65_536 }),
  async (c) => {
    const { machineId } = c.var;
    const settings = settingsOf(c.env);
    const body = await c.req.arrayBuffer();
    if (!(await hasHubSignature(c.req.raw.headers, body, settings.DISCORD_BOT_TOKEN ?? "")))
      return c.json(
        { error: "The edge has another bot token: use the same one here, or give the edge this one." },
        403,
      );
    const status = await callHub(c.env, (hub) => hub.membership(machineId));
    if (status !== "joined")
      return c.json(
        { error: "This machine has not joined the edge: start tiller first." },
        status === "revoked" ? 410 : 401,
      );
    const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), liveRequestSchema), new TextDecoder().decode(body));
    // Without an error text, the CLI says to update the edge.
    if (!parsed.success) return c.body(null, 400);
    const live = parsed.output;
    switch (live.op) {
      case "gateway": {
        const state = await callGateway(c.env, async (gateway) => ({
          warning: await gateway.warning(),
          echoedNonce: await gateway.echoedNonce(),
        }));
        return c.json({ ...state, isOn: settings.TILLER_GATEWAY === "on" } satisfies GatewayState);
      }
      case "call": {
        const result = await callDiscord(settings, live.request as DiscordRequest);
        const created = result.kind === "ok" && live.request.kind.startsWith("start-") && result.json;
        if (v.is(v.object({ id: v.string() }), created))
          await callHub(c.env, (hub) => hub.adopt(machineId, [created.id]));
        return c.json(result);
      }
      case "close":
        await callThread(c.env, live.threadId, (thread) => thread.threadDeleted(live.threadId));
        return c.json({});
    }
  },
);
