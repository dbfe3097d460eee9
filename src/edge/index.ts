/** The edge's entry point: the Cloudflare Worker's routes, and its three Durable Object classes. */
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import * as featureList from "../features/edge.ts";
import { SetupError } from "../protocol/settings.ts";
import { type EdgeSecrets, fingerprintOf, SECRETS_HEADER, VERSION_HEADERS } from "../protocol/version.ts";
import { callGateway, callHub, type Env, settingsOf } from "./discord/env.ts";
import { FeatureRegistry } from "./discord/registry.ts";
import { Machines } from "./hub/machines.ts";
import { GatewayObject } from "./objects/gateway.ts";
import { HubObject } from "./objects/hub.ts";
import { ThreadObject } from "./objects/thread.ts";
import { interactionRoutes } from "./routes/interactions.ts";
import { machineRoutes } from "./routes/machines.ts";
import { logError } from "./runtime/calls.ts";
import { isNewerFormatError } from "./runtime/storage.ts";

const features = new FeatureRegistry(featureList);

export class Thread extends ThreadObject {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, features);
  }
}

export class Hub extends HubObject {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, features);
  }
}

export class Gateway extends GatewayObject {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, features);
  }
}

const app = new Hono<{ Bindings: Env }>()
  .get("/health", async (c) => {
    c.header(SECRETS_HEADER, await fingerprintOf(c.env as EdgeSecrets));
    const machines = await callHub(c.env, Machines).list();
    // An edge whose token has yet to be set is healthy too.
    const hasGateway = machines.length > 0 && settingsOf(c.env).TILLER_GATEWAY === "on";
    const warning = hasGateway ? await callGateway(c.env, (gateway) => gateway.warning()) : null;
    const connected = machines.filter((machine) => machine.connected).length;
    const mismatched = machines.filter((machine) => machine.outdated).length;
    const problems = { ...(mismatched > 0 && { mismatched }), ...(warning !== null && { warning }) };
    return c.json({ ok: true, machines: connected, ...problems }, 200, VERSION_HEADERS);
  })
  .route("/", interactionRoutes(features))
  .route("/", machineRoutes(features))
  .onError((error, c) => {
    if (error instanceof HTTPException) return error.getResponse();
    if (error instanceof SetupError || isNewerFormatError(error)) return c.json({ error: error.message }, 503);
    logError(error);
    return c.json({ error: "The edge failed: its log has the cause." }, 500);
  });

for (const { routes } of features.all) if (routes) app.route("/", routes);

export default app;
