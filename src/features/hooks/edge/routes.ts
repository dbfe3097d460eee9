/** `POST /hooks/ID`: a webhook. Until its signature or its token has been checked, nothing that it contains is stored. */
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { callHub, type MachineEnv } from "../../../edge/discord/env.ts";
import { HOOK_LIMITS, Hooks } from "./hub.ts";
import type { RefusalReason } from "./refusals.ts";
import { checkProof, readHookRequest } from "./request.ts";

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
  filter: [200, { status: "ignored" }],
  unsigned: [401, { error: "Sign the request, or send the hook's secret as a bearer token or in X-Gitlab-Token." }],
  "wrong-secret": [401, { error: "The signature or the token is wrong. Give the sender the hook's secret again." }],
  stale: [401, { error: "Webhook-Timestamp is over 5 minutes off. Check the sender's clock." }],
  "too-large": [413, { error: "The body is over 1 MiB." }],
} as const;

type HookContext = Context<MachineEnv>;

function respond(c: HookContext, name: keyof typeof RESPONSES): Response {
  return c.json(RESPONSES[name][1], RESPONSES[name][0]);
}

function hookIdOf(c: HookContext): string | undefined {
  return /^[\da-f]{32}$/.exec(c.req.param("id") ?? "")?.[0];
}

async function refuse(
  c: HookContext,
  reason: Exclude<RefusalReason, "same-body">,
  event: string = "",
): Promise<Response> {
  const hookId = hookIdOf(c);
  if (hookId) await callHub(c.env, Hooks).refuse(hookId, reason, event);
  return respond(c, reason);
}

export const hookRoutes = new Hono<MachineEnv>().post(
  "/hooks/:id",
  bodyLimit({ maxSize: 1024 * 1024, onError: (c) => refuse(c as HookContext, "too-large") }),
  async (c) => {
    const hookId = hookIdOf(c);
    const [{ headers }, bytes] = [c.req.raw, await c.req.arrayBuffer()];
    const hook = hookId && (await callHub(c.env, Hooks).find(hookId));
    if (!hook) return respond(c, "unknown");
    const authentication = await checkProof(headers, bytes, hook.secret, Date.now());
    if ("refusal" in authentication) return refuse(c, authentication.refusal);
    const { names, ...delivery } = await readHookRequest(headers, bytes, authentication.proof);
    // GitHub sends a ping when the webhook is saved.
    if (headers.get("x-github-event") === "ping" && !hook.filter.includes("ping")) return respond(c, "filter");
    if (hook.filter.length > 0 && !hook.filter.some((name) => names.includes(name)))
      return refuse(c, "filter", names.at(-1));
    return respond(c, await callHub(c.env, Hooks).receive(hookId, delivery));
  },
);
