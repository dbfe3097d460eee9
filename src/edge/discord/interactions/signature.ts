import { verifyKey } from "discord-interactions";
import { SIGNATURE_VALID_MS } from "../../runtime/idempotency.ts";

let imported: { readonly hex: string; readonly key: CryptoKey } | undefined;

/** The key is imported once and kept. Given the key as text, `verifyKey` would import it for every request. */
export async function isSignedAndFresh(headers: Headers, body: ArrayBuffer, publicKey: string): Promise<boolean> {
  const signature = headers.get("x-signature-ed25519") ?? "";
  const timestamp = headers.get("x-signature-timestamp") ?? "";
  const isFresh = /^\d+$/.test(timestamp) && Math.abs(Date.now() - Number(timestamp) * 1000) <= SIGNATURE_VALID_MS;
  // `verifyKey` reads malformed hex leniently, so it would accept several spellings of one signature.
  if (!isFresh || !/^[\da-f]{128}$/i.test(signature)) return false;
  if (imported?.hex !== publicKey) {
    const key = await crypto.subtle.importKey("raw", Uint8Array.fromHex(publicKey), "Ed25519", false, ["verify"]);
    imported = { hex: publicKey, key };
  }
  return verifyKey(body, signature, timestamp, imported.key);
}
