/** Makes this machine known to an edge, or confirms that it is. */
import { createHmac, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import * as v from "valibot";
import { type Home, writeFileAtomic } from "../host/home.ts";
import { PROTOCOL_VERSION } from "../protocol/frames.ts";
import { joinAnswerSchema, type JoinRequest } from "../protocol/joining.ts";
import { SetupError } from "../protocol/settings.ts";
import type { EdgeAddress } from "../worker/supervisor/edge-socket.ts";
import type { Projects } from "./projects.ts";
import type { Settings } from "./settings.ts";

const TIMEOUT_MS = 30_000;

export interface Joined {
  readonly edge: EdgeAddress;
  readonly application: { readonly id: string; readonly name: string };
  /** What the bot cannot do as it is set up, with the mend. */
  readonly missing: string | null;
}

export function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

/** The edge did not answer, or is failing. It may be back later. */
export class EdgeUnavailable extends SetupError {}

export function profileOf(settings: Settings, projects: Projects): Omit<JoinRequest, "code"> {
  return {
    name: settings.TILLER_MACHINE_NAME,
    projects: projects.map(({ name }) => name),
    users: settings.TILLER_MACHINE_USERS,
  };
}

/**
 * `edgeName` stays the same for one edge. Each edge gets its own token, so none learns another's. A revoked token is
 * dead for good, so the machine goes on to the next in its series, which needs a code.
 */
export async function joinEdge(home: Home, url: string, edgeName: string, request: JoinRequest): Promise<Joined> {
  if (!existsSync(home.machineSecret)) writeFileAtomic(home.machineSecret, newSecret());
  const secret = readFileSync(home.machineSecret, "utf8").trim();
  for (let revoked = 0; ; revoked++) {
    const token = createHmac("sha256", secret).update(`${revoked} ${edgeName}`).digest("base64url");
    const response = await fetch(`${url}/machines?protocol=${PROTOCOL_VERSION}`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify(request),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch(() => {
      throw new EdgeUnavailable(`The edge at ${url} did not answer: check the address and the network.`);
    });
    const answer = v.safeParse(v.pipe(v.string(), v.parseJson(), joinAnswerSchema), await response.text());
    const Fault = response.status >= 500 ? EdgeUnavailable : SetupError;
    if (!answer.success)
      throw new Fault(`${url} is not a pi-tiller edge, or is down: use the address that \`tiller deploy\` printed.`);
    if (!("error" in answer.output)) return { edge: { url, token }, ...answer.output };
    if (response.status === 410 && revoked < 1_000) continue;
    throw new Fault((revoked > 0 && response.status === 401 ? "This machine was revoked. " : "") + answer.output.error);
  }
}
