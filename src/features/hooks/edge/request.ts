/** Reads a request to a hook: who signed it, which event it is, and the keys by which a repeat is recognised. */
import * as v from "valibot";
import { hasBodySignature, isAmong, sha256Hex, signWithHmac } from "../../../edge/runtime/signatures.ts";
import { clip, clipLine } from "../../../protocol/text.ts";
import { signingTokenOf } from "./hook.ts";
import type { Delivery } from "./hub.ts";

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
export async function checkProof(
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
export async function readHookRequest(headers: Headers, bytes: ArrayBuffer, proof: Proof): Promise<HookRequest> {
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
