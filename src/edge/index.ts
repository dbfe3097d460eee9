/** The edge's entry point: the Cloudflare Worker's routes, and its three Durable Object classes. */
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { type EdgeSecrets, fingerprintOf, SECRETS_HEADER } from "../protocol/deployment.ts";
import { SetupError } from "../protocol/settings.ts";
import { VERSION_HEADERS } from "../protocol/version.ts";
import { callGateway, callHub, type Env, settingsOf } from "./discord/env.ts";
import { hookRoutes } from "./routes/hooks.ts";
import { interactionRoutes } from "./routes/interactions.ts";
import { liveCheckRoutes } from "./routes/live-check.ts";
import { machineRoutes } from "./routes/machines.ts";
import { messageRoutes } from "./routes/messages.ts";
import { logError } from "./runtime/log.ts";
import { isNewerFormatError } from "./runtime/migrations.ts";

export { Gateway } from "./objects/gateway.ts";
export { Hub } from "./objects/hub.ts";
export { Thread } from "./objects/thread.ts";

export default new Hono<{ Bindings: Env }>()
  .get("/health", async (c) => {
    c.header(SECRETS_HEADER, await fingerprintOf(c.env as EdgeSecrets));
    const machines = await callHub(c.env, (hub) => hub.machines());
    // An edge whose token has yet to be set is healthy too.
    const hasGateway = machines.length > 0 && settingsOf(c.env).TILLER_GATEWAY === "on";
    const warning = hasGateway ? await callGateway(c.env, (gateway) => gateway.warning()) : null;
    const connected = machines.filter((machine) => machine.connected).length;
    const mismatched = machines.filter((machine) => machine.outdated).length;
    const problems = { ...(mismatched > 0 && { mismatched }), ...(warning !== null && { warning }) };
    return c.json({ ok: true, machines: connected, ...problems }, 200, VERSION_HEADERS);
  })
  .route("/", interactionRoutes)
  .route("/", machineRoutes)
  .route("/", messageRoutes)
  .route("/", hookRoutes)
  .route("/", liveCheckRoutes)
  .onError((error, c) => {
    if (error instanceof HTTPException) return error.getResponse();
    if (error instanceof SetupError || isNewerFormatError(error)) return c.json({ error: error.message }, 503);
    logError(error);
    return c.json({ error: "The edge failed: its log has the cause." }, 500);
  });
