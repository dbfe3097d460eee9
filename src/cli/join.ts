/** Registers this machine with an edge, or confirms that it is already registered. */
import { createHmac, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import * as v from "valibot";
import { writeFileAtomic } from "../host/atomic-file.ts";
import type { Home } from "../host/home.ts";
import { listRecords } from "../host/workspace-records.ts";
import { PROTOCOL_VERSION } from "../protocol/frames.ts";
import { type JoinRequest, joinResponseSchema, THREADS_LIMIT } from "../protocol/joining.ts";
import { localZone, SetupError } from "../protocol/settings.ts";
import { describeNetworkError } from "../protocol/text.ts";
import { mismatchSentence, outdatedSideIn } from "../protocol/version.ts";
import type { EdgeAddress } from "../worker/supervisor/edge-socket.ts";
import type { Projects } from "./projects.ts";
import type { Settings } from "./settings.ts";

const TIMEOUT_MS = 30_000;

export interface Joined {
  readonly edge: EdgeAddress;
  readonly application: { readonly id: string; readonly name: string };
  /** Describes a feature that the bot's current configuration rules out, with the fix. Null if there is none. */
  readonly missing: string | null;
}

/** The part of `fetch` that joining needs. */
export type Fetch = (
  url: string,
  init: { method: "POST"; headers: Record<string, string>; body: string; signal: AbortSignal },
) => Promise<{ readonly status: number; readonly headers: Pick<Headers, "get">; text(): Promise<string> }>;

export function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

/** The edge did not respond, or responded with a server error. A later attempt may succeed. */
export class EdgeUnavailableError extends SetupError {}

/** The edge speaks another protocol version. A later attempt succeeds once one of the two has been updated. */
export class VersionMismatchError extends SetupError {}

/** `header` is the `tiller-protocol` header of the edge's response. */
export function checkProtocol(header: string | null): void {
  const outdated = outdatedSideIn(header);
  if (outdated) throw new VersionMismatchError(mismatchSentence(outdated));
}

export function profileOf(settings: Settings, projects: Projects): Omit<JoinRequest, "code"> {
  return {
    name: settings.TILLER_MACHINE_NAME,
    projects: projects.map(({ name }) => name),
    users: settings.TILLER_MACHINE_USERS,
    guardedProjects: projects.flatMap(({ name, sandbox, approvals }) => (sandbox || approvals ? name : [])),
    timeZone: settings.TILLER_TIME_ZONE ?? localZone(),
  };
}

/**
 * The machine's token is derived from its secret and `edgeName`, which must stay the same for one edge. Each edge
 * therefore gets a different token and cannot learn another edge's. A revoked token never works again, so the machine
 * then derives the next token in its sequence, and needs a join code to register that one.
 */
export async function joinEdge(
  home: Home,
  url: string,
  edgeName: string,
  request: JoinRequest,
  send: Fetch = fetch,
): Promise<Joined> {
  if (!existsSync(home.machineSecret)) writeFileAtomic(home.machineSecret, newSecret());
  const threads = listRecords(home)
    .slice(0, THREADS_LIMIT)
    .map(({ threadId }) => threadId);
  for (let revoked = 0; ; revoked++) {
    const token = machineToken(home, edgeName, revoked);
    const response = await send(`${url}/machines?protocol=${PROTOCOL_VERSION}`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify({ ...request, threads }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch((error: unknown) => {
      throw new EdgeUnavailableError(
        `The edge at ${url} did not answer (${describeNetworkError(error)}): check the address and the network.`,
      );
    });
    const answer = v.safeParse(v.pipe(v.string(), v.parseJson(), joinResponseSchema), await response.text());
    checkProtocol(response.headers.get("tiller-protocol"));
    const ErrorClass = response.status >= 500 ? EdgeUnavailableError : SetupError;
    if (!answer.success)
      throw new ErrorClass(
        `${url} is not a pi-tiller edge, or is down: use the address that \`tiller deploy\` printed.`,
      );
    if (!("error" in answer.output)) return { edge: { url, token }, ...answer.output };
    if (response.status === 410 && revoked < 1_000) continue;
    throw new ErrorClass(
      (revoked > 0 && response.status === 401 ? "This machine was revoked. " : "") + answer.output.error,
    );
  }
}

/** `revoked` counts the machine's earlier tokens for that edge. */
export function machineToken(home: Home, edgeName: string, revoked: number): string {
  const secret = readFileSync(home.machineSecret, "utf8").trim();
  return createHmac("sha256", secret).update(`${revoked} ${edgeName}`).digest("base64url");
}
