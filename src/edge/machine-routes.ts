/** The routes that workers call. Each takes the machine's token as its bearer, on loopback too. */
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { createMiddleware } from "hono/factory";
import * as v from "valibot";
import { PROTOCOL_VERSION, threadIdSchema } from "../protocol/frames.ts";
import { type JoinAnswer, joinRequestSchema, machineTokenSchema, SHORTEST_JOIN_CODE } from "../protocol/joining.ts";
import { definitions } from "./commands/index.ts";
import { type Application, DiscordAway, registerCommands } from "./discord/application.ts";
import { callGateway, callHub, callThread, type Env, settingsOf } from "./env.ts";
import { hashOf, refreshApplication, storedApplication } from "./identity.ts";

interface MachineEnv {
  Bindings: Env;
  Variables: { machineId: string };
}

const UPGRADE = { headers: { upgrade: "websocket" } };

const machine = createMiddleware<MachineEnv>(async (c, next) => {
  const token = c.req.header("authorization")?.replace(/^Bearer /, "");
  if (!v.is(machineTokenSchema, token)) return c.json({ error: "This route needs a machine's token." }, 401);
  const theirs = Number(c.req.query("protocol"));
  if (theirs !== PROTOCOL_VERSION) {
    const older = theirs > PROTOCOL_VERSION ? "edge" : "worker";
    return c.json({ error: `The edge and the worker speak different protocols: update the ${older}.` }, 426);
  }
  c.set("machineId", await hashOf(token));
  return next();
});

const socket = createMiddleware<MachineEnv>(async (c, next) =>
  c.req.header("upgrade")?.toLowerCase() === "websocket" ? next() : c.json({ error: "This route is a socket." }, 400),
);

export const machineRoutes = new Hono<MachineEnv>()
  .post("/machines", machine, bodyLimit({ maxSize: 4_096 }), async (c) => {
    const request = v.safeParse(v.pipe(v.string(), v.parseJson(), joinRequestSchema), await c.req.text());
    if (!request.success) return c.json({ error: "The body must give the machine's name." }, 400);
    const { name, code } = request.output;
    const codeHash = await hashIfRight(code, c.env);
    if (!(await callHub(c.env, (hub) => hub.join(c.var.machineId, name, codeHash)))) {
      const error = `The join code is missing, wrong or used: set a new TILLER_JOIN_CODE of ${SHORTEST_JOIN_CODE} or more characters on the edge, and give the worker the same.`;
      return c.json({ error }, 401);
    }
    const application = await setUp(c.env);
    const tokenHash = await hashOf(settingsOf(c.env).DISCORD_BOT_TOKEN ?? "");
    const missing = await callGateway(c.env, (gateway) => gateway.start(application, tokenHash));
    return c.json({ application: { id: application.id, name: application.name }, missing } satisfies JoinAnswer);
  })
  .get("/machines/socket", machine, socket, async (c) => {
    const response = await callHub(c.env, (hub) => hub.fetch(`https://hub/?machine=${c.var.machineId}`, UPGRADE));
    const model = c.req.query("model");
    if (response.status === 101 && model && settingsOf(c.env).TILLER_GATEWAY === "on") {
      c.executionCtx.waitUntil(callGateway(c.env, (gateway) => gateway.showModel(model)));
    }
    return response;
  })
  .get("/threads/:id/socket", machine, socket, async (c) => {
    const id = c.req.param("id");
    const name = v.is(threadIdSchema, id) ? await callHub(c.env, (hub) => hub.authorize(c.var.machineId, id)) : null;
    if (name === null) return c.json({ error: "That thread is not this machine's." }, 403);
    const query = new URLSearchParams({ thread: id, machine: name });
    return callThread(c.env, id, (thread) => thread.fetch(`https://thread/?${query.toString()}`, UPGRADE));
  });

/** Hashes are compared, so that the time taken says nothing about the code. */
async function hashIfRight(code: string | undefined, env: Env): Promise<string | null> {
  const right = settingsOf(env).TILLER_JOIN_CODE;
  if (!code || !right || right.length < SHORTEST_JOIN_CODE) return null;
  const hash = await hashOf(code);
  return hash === (await hashOf(right)) ? hash : null;
}

/** Every start of a worker checks the token and registers the commands. A bad day at Discord stops only the first. */
async function setUp(env: Env): Promise<Application> {
  const earlier = await storedApplication(env);
  try {
    const application = await refreshApplication(env);
    await registerCommands(settingsOf(env), application.id, definitions);
    return application;
  } catch (error) {
    if (!earlier || !(error instanceof DiscordAway)) throw error;
    console.warn(`The commands were not registered again. ${error.message}`);
    return earlier;
  }
}
