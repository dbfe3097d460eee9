/** What an edge and a worker tell each other of their versions. */
import { PROTOCOL_VERSION } from "./frames.ts";

/** The version in package.json, repeated here because the edge does not bundle that file. */
export const RELEASE = "0.2.0";

/** The edge sends these with its response to `/health`, and when it refuses another protocol version. */
export const VERSION_HEADERS = { "tiller-release": RELEASE, "tiller-protocol": String(PROTOCOL_VERSION) } as const;

export function whichToUpdate(protocols: { readonly edge: number; readonly worker: number }): string {
  return protocols.worker > protocols.edge
    ? "The edge is too old for this worker: update the edge, with `tiller deploy` from the newer pi-tiller."
    : "This worker is too old for the edge: update the worker, by installing the newer pi-tiller on this machine.";
}

/** Discord asks for this form, with a URL. */
export const USER_AGENT = `DiscordBot (https://github.com/topics/pi-tiller, ${RELEASE})`;
