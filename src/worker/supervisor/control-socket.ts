/** The worker's control socket, on which the Hub sends attach requests and queries. */
import { updateWorkerCause, WORKER_CAPABILITIES } from "../../protocol/capabilities.ts";
import type { Log } from "../../host/log.ts";
import type { WorkerStatus } from "../../host/worker-status.ts";
import { type HubFrame, hubFrameSchema, type MachineFrame } from "../../protocol/control.ts";
import { PROTOCOL_VERSION } from "../../protocol/frames.ts";
import { type OperationView, operationViewSchema } from "../../protocol/operations.ts";
import type { Query } from "../../protocol/queries.ts";
import { describeError, describeNetworkError } from "../../protocol/text.ts";
import { whichToUpdate } from "../../protocol/version.ts";
import { prepareQueryError, prepareQueryResult } from "./outgoing.ts";
import { connectToEdge, type EdgeAddress, type EdgeSocket } from "./edge-socket.ts";
import { fitToSchema } from "./fit-to-schema.ts";
import { redact } from "../secrets/redact.ts";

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
  onConnectionChange?(): void;
  /** Called when the edge refuses this worker for a reason that reconnecting cannot fix. */
  onFatalError(message: string): void;
}

export interface ControlSocket {
  readonly connection: WorkerStatus["connection"];
  /** It is dropped if the socket is down. The Hub asks for the view when it is back. */
  reportOperation(operationId: string, view: OperationView): void;
  /** The model is announced on connecting, so this connects again. */
  announceModel(model: string): void;
  close(): void;
}

export function openControlSocket(options: ControlSocketOptions): ControlSocket {
  const { edge, log } = options;
  let state: "starting" | "connected" | "reconnecting" | "announcing" | "closed" = "starting";
  const setState = (next: typeof state): void => {
    state = next;
    options.onConnectionChange?.();
  };

  let lastFailure = "";
  /** The socket tries again every few seconds, so a cause is logged only when it changes. */
  const logFailure = (cause: string): void => {
    if (cause !== lastFailure) log.info(`The edge cannot be reached (${cause}). The worker keeps trying.`);
    lastFailure = cause;
  };

  function connect(model: string): EdgeSocket {
    const announcement = new URLSearchParams({ model, capabilities: WORKER_CAPABILITIES.join() });
    const own = connectToEdge(edge, `/machines/socket?${announcement.toString()}`, hubFrameSchema, {
      onFrame(frame): void {
        if (frame.type === "attach") for (const threadId of frame.threads) options.onAttachRequest(threadId);
        if (frame.type === "query")
          void answerQuery(frame, options).then((reply) => own === socket && state !== "closed" && own.send(reply));
      },
      onOpen(): void {
        const before = state;
        lastFailure = "";
        setState("connected");
        if (before === "starting") options.onReady();
        if (before === "reconnecting") log.info("Connected to the edge again.");
      },
      onClose(): void {
        if (state !== "connected" || own !== socket) return;
        setState("reconnecting");
        log.info("Lost the edge. Runs go on, and the worker is reconnecting.");
      },
      onError: (error) => logFailure(describeNetworkError(error)),
      onRefused(status, headers): void {
        const protocols = { edge: Number(headers["tiller-protocol"]), worker: PROTOCOL_VERSION };
        if (status === 401) options.onFatalError(REVOKED);
        else if (status === 426) options.onFatalError(whichToUpdate(protocols));
        else logFailure(`it answered ${status}`);
      },
    });
    return own;
  }

  let socket = connect(options.defaultModel);
  return {
    get connection(): WorkerStatus["connection"] {
      return state === "closed" ? "stopping" : state === "connected" ? "connected" : "connecting";
    },
    reportOperation(operationId, view): void {
      if (state === "connected") socket.send(prepareOperationView(operationId, view));
    },
    announceModel(model): void {
      if (state === "closed") return;
      if (state === "connected") setState("announcing");
      socket.close();
      socket = connect(model);
    },
    close(): void {
      setState("closed");
      socket.close();
    },
  };
}

/** Secrets are hidden before the text is shortened, because one that was cut in two would no longer be recognised. */
function prepareOperationView(operationId: string, view: OperationView): MachineFrame {
  const hidden: unknown = JSON.parse(JSON.stringify(view), (_key, value: unknown) =>
    typeof value === "string" ? redact(value) : value,
  );
  return { type: "operation", operationId, view: fitToSchema(operationViewSchema, hidden as OperationView) };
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
