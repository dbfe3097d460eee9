/** The route and the button of `tiller doctor --live`. */
import { ButtonStyle } from "discord-api-types/v10";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import * as v from "valibot";
import type { DiscordRequest } from "../../edge/discord/api/requests.ts";
import { callDiscord } from "../../edge/discord/api/rest.ts";
import { callGateway, callHub, callThread, type MachineEnv, settingsOf } from "../../edge/discord/env.ts";
import { defineEdgeFeature, type InteractionHandler } from "../../edge/discord/feature.ts";
import { RESPONSE_DEADLINE_MS } from "../../edge/discord/interactions/interaction.ts";
import { defineButtons, quietMessage } from "../../edge/discord/render/body.ts";
import { Assignments } from "../../edge/hub/assignments.ts";
import { Machines } from "../../edge/hub/machines.ts";
import { authenticate } from "../../edge/routes/machines.ts";
import { hasBodySignature } from "../../edge/runtime/signatures.ts";
import { sleep } from "../../edge/runtime/timeouts.ts";
import { NO_CONTRACT } from "../../protocol/contract.ts";
import { type GatewayState, liveRequestSchema, PRESS_TEXTS } from "./contract.ts";

const routes = new Hono<MachineEnv>().post("/live-check", authenticate, bodyLimit({ maxSize: 65_536 }), async (c) => {
  const { machineId } = c.var;
  const settings = settingsOf(c.env);
  const body = await c.req.arrayBuffer();
  if (!(await hasBodySignature(c.req.raw.headers, body, settings.DISCORD_BOT_TOKEN ?? "")))
    return c.json({ error: "The edge has another bot token: use the same one here, or give the edge this one." }, 403);
  const status = await callHub(c.env, Machines).membership(machineId);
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
      if (v.is(v.object({ id: v.string() }), created)) await callHub(c.env, Assignments).adopt(machineId, [created.id]);
      return c.json(result);
    }
    case "close":
      await callThread(c.env, live.threadId, (thread) => thread.threadDeleted(live.threadId));
      return c.json({});
  }
});

/** The button is slow on purpose, so that one press tries every way to respond late. */
const onPress: InteractionHandler = {
  deferral: () => ({ kind: "update", body: quietMessage(PRESS_TEXTS.deferred) }),
  async run({ reply }, env) {
    // Discord takes a follow-up only once it has the deferral.
    await sleep(RESPONSE_DEADLINE_MS);
    await callDiscord(settingsOf(env), { kind: "follow-up", reply, body: quietMessage(PRESS_TEXTS.followUp) });
    return { kind: "update", body: quietMessage(PRESS_TEXTS.edited) };
  },
};

const buttons = defineButtons({
  "live-check": ["Press me", ButtonStyle.Primary],
});

export const liveCheck = defineEdgeFeature(NO_CONTRACT, { routes, buttons, onButton: { "live-check": onPress } });
