/**
 * What an edge and a machine tell each other of their versions and deployments, and what people are told of a mismatch.
 */
import { PROTOCOL_VERSION } from "./frames.ts";

/** The version in package.json, repeated here because the edge does not bundle that file. */
export const RELEASE = "0.2.0";

/** The edge sends these with its response to `/health`, and when it refuses another protocol version. */
export const VERSION_HEADERS = { "tiller-release": RELEASE, "tiller-protocol": String(PROTOCOL_VERSION) } as const;

/** The side that speaks the older protocol version, and has to be updated. */
export type OutdatedSide = "worker" | "edge";

/** For the edge. Returns null if the worker's version is the edge's own, or is not known. */
export function outdatedSideOf(workerProtocol: number | null | undefined): OutdatedSide | null {
  if (typeof workerProtocol !== "number" || workerProtocol === PROTOCOL_VERSION) return null;
  return workerProtocol < PROTOCOL_VERSION ? "worker" : "edge";
}

/** For a machine. `header` is the `tiller-protocol` header of the edge's response, which a proxy's error page lacks. */
export function outdatedSideIn(header: unknown): OutdatedSide | null {
  const edgeProtocol = Number(header);
  if (!(edgeProtocol > 0) || edgeProtocol === PROTOCOL_VERSION) return null;
  return edgeProtocol < PROTOCOL_VERSION ? "edge" : "worker";
}

/** The cause and the fix, as the end of a sentence. */
export function describeMismatch(outdated: OutdatedSide, machine: string): string {
  return outdated === "worker"
    ? `the edge is newer than the worker, so update tiller on ${machine}`
    : `the edge is older than the worker, so run \`tiller deploy\` with the pi-tiller that ${machine} has`;
}

/** What a machine prints. */
export function mismatchSentence(outdated: OutdatedSide): string {
  return `The versions differ, and messages wait: ${describeMismatch(outdated, "this machine")}.`;
}

/** Discord asks for this form, with a URL. */
export const USER_AGENT = `DiscordBot (https://github.com/topics/pi-tiller, ${RELEASE})`;

/** By this header, `tiller deploy` knows that the edge which answers `/health` has the secrets that it has just set. */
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
