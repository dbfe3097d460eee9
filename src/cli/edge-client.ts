/** Calls the edge that this machine has joined, with the machine's token, from a command that is not the worker. */
import { existsSync, readFileSync } from "node:fs";
import * as v from "valibot";
import type { Home } from "../host/home.ts";
import { readWorkerStatus } from "../host/worker-status.ts";
import { PROTOCOL_VERSION } from "../protocol/frames.ts";
import { SetupError } from "../protocol/settings.ts";
import { describeNetworkError } from "../protocol/text.ts";
import { checkProtocol, EdgeUnavailableError, machineToken } from "./join.ts";

const TIMEOUT_MS = 30_000;
const errorSchema = v.pipe(v.string(), v.parseJson(), v.object({ error: v.string() }));

export class EdgeClient {
  readonly url: string;
  readonly #home: Home;
  readonly #edgeName: string;
  #revoked = 0;

  /** The edge is the one that the worker last used. A local edge's port can differ at each start. */
  constructor(home: Home) {
    const joined = existsSync(home.joined) ? readFileSync(home.joined, "utf8").trim() : undefined;
    const url = readWorkerStatus(home)?.edge ?? joined;
    if (url === undefined || !existsSync(home.machineSecret))
      throw new SetupError("This machine has no edge yet: run `tiller start` or `tiller worker` first.");
    this.url = url;
    this.#home = home;
    this.#edgeName = url === joined ? url : "local";
  }

  /** Whether `tiller start` runs the edge on this machine. */
  get isLocal(): boolean {
    return this.#edgeName === "local";
  }

  /** With a `body`, it is a POST. It throws an EdgeUnavailableError if a later attempt may succeed. */
  async call<S extends v.GenericSchema>(
    path: string,
    schema: S,
    body?: object,
    headers: Readonly<Record<string, string>> = {},
  ): Promise<v.InferOutput<S>> {
    const token = machineToken(this.#home, this.#edgeName, this.#revoked);
    const [{ status, headers: received }, text] = await fetch(`${this.url}${path}?protocol=${PROTOCOL_VERSION}`, {
      headers: { ...headers, authorization: `Bearer ${token}` },
      signal: AbortSignal.timeout(TIMEOUT_MS),
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    })
      .then(async (response) => [response, await response.text()] as const)
      .catch((error: unknown) => {
        throw new EdgeUnavailableError(
          `The edge at ${this.url} did not answer (${describeNetworkError(error)}): check that tiller runs, and the network.`,
        );
      });
    checkProtocol(received.get("tiller-protocol"));
    const answer = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), text);
    if (status < 300 && answer.success) return answer.output;
    if (status === 410 && ++this.#revoked < 1_000) return this.call(path, schema, body, headers);
    const refusal = v.safeParse(errorSchema, text);
    const ErrorClass = status >= 500 ? EdgeUnavailableError : SetupError;
    throw new ErrorClass(refusal.success ? refusal.output.error : `The edge answered ${status}.`);
  }
}
