/**
 * `POST /hooks/ID`: reads who signed a webhook's request, which event it is, and the keys by which a repeat is recognised.
 * Until its signature or its token has been checked, nothing that it contains is stored.
 */
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import * as v from "valibot";
import { callHub, type MachineEnv } from "../../../edge/discord/env.ts";
import { hasBodySignature, isAmong, sha256Hex, signWithHmac } from "../../../edge/runtime/signatures.ts";
import { clip, clipLine } from "../../../protocol/text.ts";
import { signingTokenOf } from "./hook.ts";
import { type Delivery, HOOK_LIMITS, Hooks } from "./hub.ts";
import type { RefusalReason } from "./refusals.ts";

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

/** In UTF-16 units: how much of a body pi gets. */
const QUOTED_LIMIT = 50_000;
const ID_HEADERS = ["x-github-delivery", "idempotency-key", "x-gitlab-event-uuid", "webhook-id"];
/** A signed request that is older than this may be a recording of one. */
const TIMESTAMP_TOLERANCE_MS = 5 * 60_000;

/** By default GitHub sends its JSON as a field of a form. */
function payloadOf(body: ArrayBuffer): string {
  const raw = new TextDecoder().decode(body);
  return raw.startsWith("payload=") ? (new URLSearchParams(raw).get("payload") ?? raw) : raw;
}

/**
 * How a request has shown that it knows the secret. GitHub's signature covers the body, that of Standard Webhooks covers
 * the id too, and a token covers nothing.
 */
type Proof = "signed-body" | "signed-id" | "token";

/** A request may carry several proofs, as GitLab's do, and one that is right is enough. */
async function checkProof(
  headers: Headers,
  body: ArrayBuffer,
  secret: string,
  now: number,
): Promise<{ readonly proof: Proof } | { readonly refusal: "unsigned" | "wrong-secret" | "stale" }> {
  // Of a form, GitHub signs the whole, and Gitea only the payload.
  for (const signed of [body, encode(payloadOf(body))])
    if (await hasBodySignature(headers, signed, secret)) return { proof: "signed-body" };

  const [id, timestamp, signatures] = ["id", "timestamp", "signature"].map((name) => standardHeader(headers, name));
  let isStale = false;
  if (id && timestamp && signatures) {
    const signed = await new Blob([`${id}.${timestamp}.`, body]).arrayBuffer();
    // A sender that is given the secret in place of the signing token reads that as base64, or uses its characters.
    for (const key of [keyOfToken(signingTokenOf(secret)), keyOfToken(secret), encode(secret)]) {
      if (
        !key?.length ||
        !(await isAmong(`v1,${(await signWithHmac(key, signed)).toBase64()}`, signatures.split(" ", 10)))
      )
        continue;
      if (Math.abs(now - Number(timestamp) * 1000) <= TIMESTAMP_TOLERANCE_MS) return { proof: "signed-id" };
      isStale = true;
    }
  }

  const bearer = /^Bearer +(.+)$/i.exec(headers.get("authorization") ?? "")?.[1];
  const tokens = [bearer, headers.get("x-gitlab-token")].filter((token) => typeof token === "string");
  if (await isAmong(secret, tokens)) return { proof: "token" };
  const hasProof = headers.has("x-hub-signature-256") || signatures !== null || tokens.length > 0;
  return { refusal: isStale ? "stale" : hasProof ? "wrong-secret" : "unsigned" };
}

function encode(text: string): Uint8Array {
  return new TextEncoder().encode(text);
}

/** Svix, from which the standard comes, has its own names for the same headers. */
function standardHeader(headers: Headers, name: string): string | null {
  return headers.get(`webhook-${name}`) ?? headers.get(`svix-${name}`);
}

function keyOfToken(token: string): Uint8Array | null {
  try {
    return Uint8Array.fromBase64(token.replace(/^whsec_/, ""));
  } catch {
    return null;
  }
}

interface HookRequest extends Delivery {
  /** The names that a filter can match: the event alone, and with its action or its result after a dot, which comes last. */
  readonly names: readonly string[];
}

const word = v.fallback(v.string(), "");
const objectSchema = v.fallback(v.record(v.string(), v.unknown()), {});

function wordsOf(object: unknown, keys: readonly string[]): string[] {
  const record = v.parse(objectSchema, object);
  return keys.map((key) => clipLine(v.parse(word, record[key]), 60).toLowerCase()).filter(Boolean);
}

function namesOf(headers: Headers, json: unknown): Pick<HookRequest, "event" | "names"> {
  const payload = v.parse(objectSchema, json);
  const [named] = wordsOf(Object.fromEntries(headers), ["x-github-event", "x-event"]);
  // GitLab's header says "Job Hook" where its body says "build", and either is taken.
  const gitlab = wordsOf(Object.fromEntries(headers), ["x-gitlab-event"]).map((name) =>
    name.replace(/ hook$/, "").replaceAll(" ", "_"),
  );
  const inBody = wordsOf(payload, ["object_kind", "event", "type"]).slice(0, 1);
  const events = named ? [named] : [...inBody, ...gitlab];
  const [event = ""] = events;
  const details = [
    ...wordsOf(payload, ["state", "action", "status", "build_status"]),
    ...wordsOf(payload.object_attributes, ["state", "status", "action"]),
    ...wordsOf(payload[event], ["conclusion"]),
  ];
  // In Standard Webhooks, the type "invoice.paid" is in the group "invoice".
  const groups = [...event.matchAll(/\./g)].map(({ index }) => event.slice(0, index));
  const detailed = events.flatMap((each) => details.map((detail) => `${each}.${detail}`));
  return { event: event || "a request", names: [...groups, ...events, ...detailed] };
}

/** pi is told that there was more, so that it does not take a part for the whole. */
function shorten(body: string): string {
  const note = ` [cut here: the body has ${body.length} characters]`;
  return body.length > QUOTED_LIMIT ? clip(body, QUOTED_LIMIT - note.length) + note : body;
}

/** GitHub does not sign a delivery's id, so with its signature the body is a key too. */
async function readHookRequest(headers: Headers, bytes: ArrayBuffer, proof: Proof): Promise<HookRequest> {
  const text = payloadOf(bytes);
  const json = v.safeParse(v.pipe(v.string(), v.parseJson()), text);
  const ids = proof === "signed-id" ? [standardHeader(headers, "id")] : ID_HEADERS.map((name) => headers.get(name));
  const keyOf = async (value: string): Promise<string> => (await sha256Hex(value)).slice(0, 16);
  return {
    ...namesOf(headers, json.output),
    keys: [
      await keyOf(`id ${ids.find(Boolean) ?? crypto.randomUUID()}`),
      ...(proof === "signed-body" ? [await keyOf(`body ${text}`)] : []),
    ],
    // Only the indentation is removed, because parsing would round large numbers.
    body: shorten(json.success ? text.replace(/\n\s*/g, "") : text),
  };
}
