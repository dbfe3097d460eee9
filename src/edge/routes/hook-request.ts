/** Reads a request to a hook: who signed it, which event it is, and the keys by which a repeat is recognised. */
import * as v from "valibot";
import { clip, clipLine } from "../../protocol/text.ts";
import { sha256Hex } from "../discord/access/identity.ts";
import type { Delivery } from "../hub/triggers/deliveries.ts";

/** In UTF-16 units: how much of a body pi gets. */
const QUOTED_LIMIT = 50_000;
const ID_HEADERS = ["x-github-delivery", "idempotency-key", "x-gitlab-event-uuid", "webhook-id"];

/** By default GitHub sends its JSON as a field of a form. */
function payloadOf(body: ArrayBuffer): string {
  const raw = new TextDecoder().decode(body);
  return raw.startsWith("payload=") ? (new URLSearchParams(raw).get("payload") ?? raw) : raw;
}

/** Returns null unless the request has GitHub's signature of its body, or the secret as its bearer token. */
export async function authenticationOf(
  headers: Headers,
  body: ArrayBuffer,
  secret: string,
): Promise<"signature" | "bearer" | null> {
  const [, signature] = /^sha256=([\da-f]{64})$/i.exec(headers.get("x-hub-signature-256") ?? "") ?? [];
  if (signature) {
    const algorithm = { name: "HMAC", hash: "SHA-256" };
    const key = await crypto.subtle.importKey("raw", new TextEncoder().encode(secret), algorithm, false, ["verify"]);
    // Of a form, GitHub signs the whole, and Gitea only the payload.
    for (const signed of [body, new TextEncoder().encode(payloadOf(body))])
      if (await crypto.subtle.verify("HMAC", key, Uint8Array.fromHex(signature), signed)) return "signature";
  }
  const [, token] = /^Bearer +(.+)$/i.exec(headers.get("authorization") ?? "") ?? [];
  // Hashes are compared, so that the time taken says nothing about the secret.
  return token && (await sha256Hex(token)) === (await sha256Hex(secret)) ? "bearer" : null;
}

export interface HookRequest extends Delivery {
  /** The names that a filter can match: the event alone, and with its action or its conclusion after a dot. */
  readonly names: readonly string[];
}

const word = v.fallback(v.string(), "");
const payloadSchema = v.fallback(v.looseObject({ event: word, action: word, state: word }), {
  event: "",
  action: "",
  state: "",
});
const conclusionSchema = v.fallback(v.object({ conclusion: word }), { conclusion: "" });

/** GitHub does not sign a delivery's id, so for a signed request the body is a key too. */
export async function readHookRequest(headers: Headers, bytes: ArrayBuffer, isSigned: boolean): Promise<HookRequest> {
  const text = payloadOf(bytes);
  const json = v.safeParse(v.pipe(v.string(), v.parseJson()), text);
  const payload = v.parse(payloadSchema, json.output);
  const event = clipLine(headers.get("x-github-event") ?? headers.get("x-event") ?? payload.event, 60).toLowerCase();
  const details = [payload.action, payload.state, v.parse(conclusionSchema, payload[event]).conclusion];
  const id = ID_HEADERS.map((name) => headers.get(name)).find(Boolean) ?? crypto.randomUUID();
  const keyOf = async (value: string): Promise<string> => (await sha256Hex(value)).slice(0, 16);
  return {
    keys: [await keyOf(`id ${id}`), ...(isSigned ? [await keyOf(`body ${text}`)] : [])],
    event: event || "a request",
    // Only the indentation is removed, because parsing would round large numbers.
    body: clip(json.success ? text.replace(/\n\s*/g, "") : text, QUOTED_LIMIT),
    names: [event, ...details.map((detail) => `${event}.${detail.toLowerCase()}`)],
  };
}
