/** `POST /interactions`: Discord's commands and button presses. Nothing is parsed until its signature is verified. */
import { InteractionResponseType } from "discord-api-types/v10";
import { verifyKey } from "discord-interactions";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { SetupError } from "../../protocol/settings.ts";
import { toWellFormedJson } from "../../protocol/text.ts";
import { storedApplication } from "../discord/application.ts";
import { type Env, settingsOf } from "../discord/env.ts";
import { parseInteraction } from "../discord/interactions/interaction.ts";
import { FeatureRegistry } from "../discord/registry.ts";
import { respond } from "../discord/respond.ts";
import { SIGNATURE_VALID_MS } from "../runtime/idempotency.ts";

const REQUEST_LIMIT = 256 * 1024;

export function interactionRoutes(features: FeatureRegistry): Hono<{ Bindings: Env }> {
  return new Hono<{ Bindings: Env }>().post(
    "/interactions",
    bodyLimit({ maxSize: REQUEST_LIMIT, onError: (c) => c.text(`The body is over ${REQUEST_LIMIT} bytes.`, 413) }),
    async (c) => {
      const arrivedAt = Date.now();
      const body = await c.req.arrayBuffer();
      // An unsigned request must not be able to make us call Discord, so the key is only ever read from storage.
      const publicKey = settingsOf(c.env).DISCORD_PUBLIC_KEY ?? (await storedApplication(c.env))?.publicKey;
      if (!publicKey)
        throw new SetupError("The edge has no public key yet: join a machine, or set DISCORD_PUBLIC_KEY.");
      if (!(await isSignedAndFresh(c.req.raw.headers, body, publicKey))) {
        return c.text("The signature is wrong, or more than 5 minutes from this clock.", 401);
      }
      const interaction = parseInteraction(new TextDecoder().decode(body), arrivedAt);
      if (interaction === null) return c.text("The body is not an interaction.", 400);
      if (interaction === "ping") return c.json({ type: InteractionResponseType.Pong });
      const response = await respond(interaction, c.env, features, (work) => c.executionCtx.waitUntil(work));
      return c.body(toWellFormedJson(response), 200, { "content-type": "application/json" });
    },
  );
}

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
