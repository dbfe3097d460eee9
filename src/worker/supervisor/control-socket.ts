/** The worker's control socket, on which the Hub sends attach requests and queries. */
import { updateWorkerCause, WORKER_CAPABILITIES } from "../../protocol/capabilities.ts";
import type { Log } from "../../host/log.ts";
import { type HubFrame, hubFrameSchema, type MachineFrame } from "../../protocol/control.ts";
import { PROTOCOL_VERSION } from "../../protocol/frames.ts";
import type { Query } from "../../protocol/queries.ts";
import { describeError } from "../../protocol/text.ts";
import { whichToUpdate } from "../../protocol/version.ts";
import { prepareQueryError, prepareQueryResult } from "./outgoing.ts";
import { connectToEdge, type EdgeAddress } from "./edge-socket.ts";

const REVOKED = "This machine was revoked, or the edge no longer knows it: join again with a code from /machine pair.";

export interface ControlSocketOptions {
  readonly edge: EdgeAddress;
  /** The name of the model that a new session gets. The worker announces it when it connects. */
  readonly defaultModel: string;
  readonly log: Log;
  onAttachRequest(threadId: string): void;
  runQuery(query: Query): Promise<object>;
  /** Called when the socket opens for the first time. */
  onReady(): void;
  /** Called when the edge refuses this worker for a reason that reconnecting cannot fix. */
  onFatalError(message: string): void;
}

/** Returns a function that closes the socket. */
export function openControlSocket(options: ControlSocketOptions): () => void {
  const { edge, defaultModel, log } = options;
  const announcement = new URLSearchParams({ model: defaultModel, capabilities: WORKER_CAPABILITIES.join() });
  let state: "starting" | "connected" | "reconnecting" | "closed" = "starting";
  const socket = connectToEdge(edge, `/machines/socket?${announcement.toString()}`, hubFrameSchema, {
    onFrame(frame): void {
      if (frame.type === "attach") for (const threadId of frame.threads) options.onAttachRequest(threadId);
      if (frame.type === "query") void answerQuery(frame, options).then((reply) => socket.send(reply));
    },
    onOpen(): void {
      if (state === "starting") options.onReady();
      else log.info("Connected to the edge again.");
      state = "connected";
    },
    onClose(): void {
      if (state !== "connected") return;
      state = "reconnecting";
      log.info("Lost the edge. Runs go on, and the worker is reconnecting.");
    },
    onRefused(status, headers): void {
      const protocols = { edge: Number(headers["tiller-protocol"]), worker: PROTOCOL_VERSION };
      if (status === 401) options.onFatalError(REVOKED);
      if (status === 426) options.onFatalError(whichToUpdate(protocols));
    },
  });
  return () => {
    state = "closed";
    socket.close();
  };
}

/** A query that fails is answered too, so that the Hub does not have to wait for its timeout. */
async function answerQuery(
  { number, query }: Extract<HubFrame, { type: "query" }>,
  options: ControlSocketOptions,
): Promise<MachineFrame> {
  if (query.queryName === "unknown") return prepareQueryError(number, updateWorkerCause(undefined));
  try {
    return prepareQueryResult(number, query.queryName, await options.runQuery(query));
  } catch (error) {
    options.log.warn(`The query "${query.queryName}" failed: ${describeError(error)}`);
    return prepareQueryError(number, describeError(error));
  }
}
