/** Hashes, signatures, and comparisons of secrets. */
import { sha256 } from "hono/utils/crypto";

export async function sha256Hex(secret: string): Promise<string> {
  const hash = await sha256(secret);
  if (hash === null) throw new Error("This runtime has no SHA-256.");
  return hash;
}

export async function signWithHmac(secret: Uint8Array, data: ArrayBuffer | Uint8Array): Promise<Uint8Array> {
  const key = await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return new Uint8Array(await crypto.subtle.sign("HMAC", key, data));
}

/** Hashes are compared, so that the time taken says nothing about `expected`. */
export async function isAmong(expected: string, given: readonly string[]): Promise<boolean> {
  return (await Promise.all(given.map((each) => sha256Hex(each)))).includes(await sha256Hex(expected));
}

/** Whether the header `X-Hub-Signature-256`, which GitHub defined, has the signature of `body` with that secret. */
export async function hasBodySignature(
  headers: Headers,
  body: ArrayBuffer | Uint8Array,
  secret: string,
): Promise<boolean> {
  const [, hex] = /^sha256=([\da-f]{64})$/.exec(headers.get("x-hub-signature-256")?.toLowerCase() ?? "") ?? [];
  return hex !== undefined && isAmong((await signWithHmac(new TextEncoder().encode(secret), body)).toHex(), [hex]);
}
