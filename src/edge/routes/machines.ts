/** The routes that workers call. Each needs the machine's token as a bearer token, even on loopback. */
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { createMiddleware } from "hono/factory";
import * as v from "valibot";
import { type Application, DiscordUnavailable } from "../../protocol/application.ts";
import { numericId } from "../../protocol/fields.ts";
import { PROTOCOL_VERSION } from "../../protocol/frames.ts";
import {
  joinRequestSchema,
  type JoinResponse,
  machineTokenSchema,
  SHORTEST_JOIN_CODE,
} from "../../protocol/joining.ts";
import { mismatchSentence, outdatedSideOf, VERSION_HEADERS } from "../../protocol/version.ts";
import { refreshApplication, registerCommands, storedApplication } from "../discord/application.ts";
import { callGateway, callHub, callThread, type Env, HUB_NAME, type MachineEnv, settingsOf } from "../discord/env.ts";
import { FeatureRegistry } from "../discord/registry.ts";
import { Assignments } from "../hub/assignments.ts";
import { type JoinCode, Machines } from "../hub/machines.ts";
import { callObject } from "../runtime/calls.ts";
import { sha256Hex } from "../runtime/signatures.ts";

const UPGRADE = { headers: { upgrade: "websocket" } };

export const authenticate = createMiddleware<MachineEnv>(async (c, next) => {
  const token = c.req.header("authorization")?.replace(/^Bearer /, "");
  if (!v.is(machineTokenSchema, token)) return c.json({ error: "This route needs a machine's token." }, 401);
  const machineId = await sha256Hex(token);
  const protocol = Number(c.req.query("protocol")) || 0;
  const outdated = outdatedSideOf(protocol);
  if (outdated) {
    if (protocol > 0) await callHub(c.env, Assignments).onMismatch(machineId, protocol);
    // A worker of protocol 1 exits on a 426, which would cut off its runs. After a 503 it keeps trying.
    return c.json({ error: mismatchSentence(outdated) }, protocol === 1 ? 503 : 426, VERSION_HEADERS);
  }
  c.set("machineId", machineId);
  return next();
});

const requireUpgrade = createMiddleware<MachineEnv>(async (c, next) =>
  c.req.header("upgrade")?.toLowerCase() === "websocket" ? next() : c.json({ error: "This route is a socket." }, 400),
);

export function machineRoutes(features: FeatureRegistry): Hono<MachineEnv> {
  return new Hono<MachineEnv>()
    .post("/machines", authenticate, bodyLimit({ maxSize: 65_536 }), async (c) => {
      const request = v.safeParse(v.pipe(v.string(), v.parseJson(), joinRequestSchema), await c.req.text());
      if (!request.success) return c.json({ error: "The body must give the machine's name, projects and users." }, 400);
      const { code: given, threads = [], ...profile } = request.output;
      const code = given ? await toJoinCode(given, c.env) : null;
      const result = await callHub(c.env, Machines).join(c.var.machineId, profile, code, new URL(c.req.url).origin);
      if (result === "revoked") return c.json({ error: "This machine was revoked." }, 410);
      if (result === "refused") {
        const error = "The join code is missing, wrong, used or over 10 minutes old: get a new one with /machine pair.";
        return c.json({ error }, 401);
      }
      const application = await setUp(c.env, features);
      const tokenHash = await sha256Hex(settingsOf(c.env).DISCORD_BOT_TOKEN ?? "");
      const missing = await callGateway(c.env, (gateway) => gateway.start(application, tokenHash));
      const adopted = await callHub(c.env, Assignments).adopt(c.var.machineId, threads);
      if (adopted.length > 0) await callGateway(c.env, (gateway) => gateway.adopt(adopted));
      return c.json({ application: { id: application.id, name: application.name }, missing } satisfies JoinResponse);
    })
    .get("/machines/socket", authenticate, requireUpgrade, async (c) => {
      const model = c.req.query("model");
      const query = new URLSearchParams({ protocol: String(PROTOCOL_VERSION), machine: c.var.machineId });
      const response = await callObject(c.env.HUB, HUB_NAME, (hub) =>
        hub.fetch(`https://hub/?${query.toString()}`, UPGRADE),
      );
      if (response.status === 101 && model && settingsOf(c.env).TILLER_GATEWAY === "on") {
        c.executionCtx.waitUntil(callGateway(c.env, (gateway) => gateway.showModel(model)));
      }
      return response;
    })
    .get("/threads/:id/socket", authenticate, requireUpgrade, async (c) => {
      const id = c.req.param("id");
      const assignment = v.is(numericId, id) ? await callHub(c.env, Assignments).authorize(c.var.machineId, id) : null;
      if (!assignment) return c.json({ error: "That thread is not this machine's." }, 403);
      const owner = (await storedApplication(c.env))?.ownerId;
      const query = new URLSearchParams({
        protocol: String(PROTOCOL_VERSION),
        thread: id,
        assignment: JSON.stringify(assignment),
        ...(owner && { owner }),
      });
      return callThread(c.env, id, (thread) => thread.fetch(`https://thread/?${query.toString()}`, UPGRADE));
    });
}

/** Hashes are compared, so that the time taken says nothing about the code. */
async function toJoinCode(given: string, env: Env): Promise<JoinCode> {
  const own = settingsOf(env).TILLER_JOIN_CODE ?? "";
  const hash = await sha256Hex(given);
  return { hash, isFromSettings: own.length >= SHORTEST_JOIN_CODE && hash === (await sha256Hex(own)) };
}

/** Checks the bot token and registers the commands at every start of a worker. If Discord is down, only the first fails. */
async function setUp(env: Env, { commandDefinitions }: FeatureRegistry): Promise<Application> {
  const earlier = await storedApplication(env);
  try {
    const application = await refreshApplication(env);
    await registerCommands(settingsOf(env), application.id, commandDefinitions);
    return application;
  } catch (error) {
    if (!earlier || !(error instanceof DiscordUnavailable)) throw error;
    console.warn(`The commands were not registered again. ${error.message}`);
    return earlier;
  }
}
