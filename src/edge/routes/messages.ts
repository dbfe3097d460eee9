/** The routes of `tiller send`. See protocol/sending.ts. */
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import * as v from "valibot";
import { sendRequestSchema } from "../../protocol/sending.ts";
import { sha256Hex } from "../discord/access/identity.ts";
import { callHub, callThread } from "../discord/env.ts";
import { authenticate, type MachineEnv } from "./machines.ts";

export const messageRoutes = new Hono<MachineEnv>()
  .post("/messages", authenticate, bodyLimit({ maxSize: 2 * 1024 * 1024 }), async (c) => {
    const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), sendRequestSchema), await c.req.text());
    if (!parsed.success) return c.json({ error: "The body must give a key, a destination and a text." }, 400);
    const { machineId } = c.var;
    const { key, channelId } = parsed.output;
    const id = `send-${(await sha256Hex(`${machineId} ${channelId} ${key}`)).slice(0, 32)}`;
    const result = await callHub(c.env, (hub) => hub.acceptSent(machineId, id, parsed.output));
    if (result.kind === "refused") return c.json({ error: result.error }, result.status);
    const { sent, message } = result;
    const delivered =
      message &&
      (await callThread(c.env, channelId, (thread) =>
        thread.receiveTracked(channelId, { ...message, receipt: { kind: "post", reply: null } }),
      ));
    return c.json({ ...sent, ...delivered }, 202);
  })
  .get("/messages/:id", authenticate, async (c) => {
    const sent = await callHub(c.env, (hub) => hub.findSent(c.var.machineId, c.req.param("id")));
    return sent ? c.json(sent) : c.json({ error: "The edge no longer remembers that message." }, 404);
  });
