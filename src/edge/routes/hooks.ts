/** `POST /hooks/ID`: a webhook. Nothing of it is stored until its signature or its bearer token has been checked. */
import { Hono } from "hono/tiny";
import { bodyLimit } from "hono/body-limit";
import { callHub, type Env } from "../discord/env.ts";
import { HOOK_LIMITS } from "../hub/triggers/deliveries.ts";
import { authenticationOf, readHookRequest } from "./hook-request.ts";

const RESPONSES = {
  stored: [202, { status: "stored" }],
  repeat: [202, { status: "repeat" }],
  flood: [
    429,
    {
      error: `A hook takes ${HOOK_LIMITS.perHour} deliveries an hour, and holds ${HOOK_LIMITS.waiting}. Send it again later.`,
    },
  ],
  budget: [429, { error: "This hook's budget for today is spent. Send it again after midnight UTC." }],
  unknown: [404, { error: "There is no such hook. /hook list shows those that exist." }],
} as const;

export const hookRoutes = new Hono<{ Bindings: Env }>().post(
  "/hooks/:id",
  bodyLimit({ maxSize: 1024 * 1024, onError: (c) => c.json({ error: "The body is over 1 MiB." }, 413) }),
  async (c) => {
    const hookId = c.req.param("id");
    const respond = (name: keyof typeof RESPONSES): Response => c.json(RESPONSES[name][1], RESPONSES[name][0]);
    const [{ headers }, bytes] = [c.req.raw, await c.req.arrayBuffer()];
    const hook = /^[\da-f]{32}$/.test(hookId) && (await callHub(c.env, (hub) => hub.findHook(hookId)));
    if (!hook) return respond("unknown");
    const authentication = await authenticationOf(headers, bytes, hook.secret);
    if (!authentication)
      return c.json(
        { error: "Sign the body in X-Hub-Signature-256, or send the hook's secret as a bearer token." },
        401,
      );
    const { names, ...delivery } = await readHookRequest(headers, bytes, authentication === "signature");
    // GitHub sends a ping when the webhook is saved.
    const isWanted =
      hook.filter.length > 0 ? hook.filter.some((name) => names.includes(name)) : delivery.event !== "ping";
    if (!isWanted) return c.json({ status: "ignored" }, 200);
    return respond(await callHub(c.env, (hub) => hub.receiveDelivery(hookId, delivery)));
  },
);
