import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { SetupError } from "../protocol/settings.ts";
import { VERSION_HEADERS } from "../protocol/version.ts";
import { callHub, type Env } from "./env.ts";
import { logFault } from "./host.ts";
import type { MachineStatus } from "./hub/state.ts";
import { interactions } from "./interactions/route.ts";
import { machineRoutes } from "./machine-routes.ts";

export { Gateway } from "./gateway/object.ts";
export { Hub } from "./hub/object.ts";
export { Thread } from "./thread/object.ts";

export default new Hono<{ Bindings: Env }>()
  .get("/health", async (c) => {
    const machines = await callHub<MachineStatus[]>(c.env, (hub) => hub.machines());
    return c.json({ ok: true, machines: machines.filter(({ connected }) => connected).length }, 200, VERSION_HEADERS);
  })
  .route("/", interactions)
  .route("/", machineRoutes)
  .onError((error, c) => {
    if (error instanceof HTTPException) return error.getResponse();
    if (error instanceof SetupError) return c.json({ error: error.message }, 503);
    logFault(error);
    return c.json({ error: "The edge failed: its log has the cause." }, 500);
  });
