import { SIGNATURE_VALID_MS } from "../../runtime/idempotency.ts";

let imported: { readonly hex: string; readonly key: CryptoKey } | undefined;

/** Discord signs the timestamp followed by the body. The key is imported once, because that takes longer than a check. */
export async function isSignedAndFresh(headers: Headers, body: ArrayBuffer, publicKey: string): Promise<boolean> {
  const signature = headers.get("x-signature-ed25519") ?? "";
  const timestamp = headers.get("x-signature-timestamp") ?? "";
  const isFresh = /^\d+$/.test(timestamp) && Math.abs(Date.now() - Number(timestamp) * 1000) <= SIGNATURE_VALID_MS;
  if (!isFresh || !/^[\da-f]{128}$/i.test(signature)) return false;
  if (imported?.hex !== publicKey) {
    const key = await crypto.subtle.importKey("raw", Uint8Array.fromHex(publicKey), "Ed25519", false, ["verify"]);
    imported = { hex: publicKey, key };
  }
  const signed = new Uint8Array(timestamp.length + body.byteLength);
  signed.set(new Uint8Array(body), new TextEncoder().encodeInto(timestamp, signed).written);
  return crypto.subtle.verify("Ed25519", imported.key, Uint8Array.fromHex(signature), signed);
}
