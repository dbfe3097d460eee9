/** Makes this machine known to an edge, or confirms that it is. */
import { createHmac, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import * as v from "valibot";
import { type Home, writeWhole } from "../host/home.ts";
import { PROTOCOL_VERSION } from "../protocol/frames.ts";
import { joinAnswerSchema, type JoinRequest } from "../protocol/joining.ts";
import { SetupError } from "../protocol/settings.ts";
import type { EdgeAddress } from "../worker/socket.ts";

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

/** `edgeName` stays the same for one edge. Each edge gets its own token, so none learns another's. */
export async function joinEdge(home: Home, url: string, edgeName: string, code: string | undefined): Promise<Joined> {
  if (!existsSync(home.machineSecret)) writeWhole(home.machineSecret, newSecret());
  const token = createHmac("sha256", readFileSync(home.machineSecret, "utf8").trim())
    .update(edgeName)
    .digest("base64url");
  const response = await fetch(`${url}/machines?protocol=${PROTOCOL_VERSION}`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ name: hostname().slice(0, 64), code } satisfies JoinRequest),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new SetupError(`The edge at ${url} did not answer: check the address and the network.`);
  });
  const answer = v.safeParse(v.pipe(v.string(), v.parseJson(), joinAnswerSchema), await response.text());
  if (!answer.success) throw new SetupError(`${url} is not a pi-tiller edge: use the address that wrangler printed.`);
  if ("error" in answer.output) throw new SetupError(answer.output.error);
  return { edge: { url, token }, ...answer.output };
}
