/** How `tiller deploy` knows that the edge which answers `/health` has the secrets that it has just set. */

export const SECRETS_HEADER = "tiller-secrets";

export interface EdgeSecrets {
  readonly DISCORD_BOT_TOKEN?: string | undefined;
  readonly TILLER_JOIN_CODE?: string | undefined;
}

/** Anyone may read it. The token is part of it, so it is of no use for guessing a weak join code. */
export async function fingerprintOf({ DISCORD_BOT_TOKEN, TILLER_JOIN_CODE }: EdgeSecrets): Promise<string> {
  const secrets = new TextEncoder().encode(JSON.stringify([DISCORD_BOT_TOKEN, TILLER_JOIN_CODE]));
  return new DataView(await crypto.subtle.digest("SHA-256", secrets)).getBigUint64(0).toString(16);
}
