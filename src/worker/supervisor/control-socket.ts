/** The worker's control socket, on which the Hub sends attach requests and queries. */
import type { Log } from "../../host/log.ts";
import type { WorkerStatus } from "../../host/worker-status.ts";
import type { Payload, Query } from "../../protocol/contract.ts";
import { type HubFrame, hubFrameSchema, type MachineFrame } from "../../protocol/frames.ts";
import { describeError, describeNetworkError } from "../../protocol/text.ts";
import { mismatchSentence, outdatedSideIn } from "../../protocol/version.ts";
import type { SupervisorFeatures } from "../feature-api/supervisor.ts";
import { connectToEdge, type EdgeAddress, type EdgeSocket } from "./edge-socket.ts";
import { prepareMachineEvent, prepareQueryError, prepareQueryResult } from "./outgoing.ts";

const REVOKED = "This machine was revoked, or the edge no longer knows it: join again with a code from /machine pair.";

interface ControlSocketOptions {
  readonly edge: EdgeAddress;
  /** The name of the model that a new session gets. The worker announces it when it connects. */
  readonly defaultModel: string;
  readonly log: Log;
  readonly features: SupervisorFeatures;
  onAttachRequest(threadId: string): void;
  runQuery(query: Query): Promise<unknown>;
  /** Called when the socket opens for the first time. */
  onReady(): void;
  onConnectionChange?(): void;
  /** Called when the edge refuses this worker for a reason that reconnecting cannot fix. */
  onFatalError(message: string): void;
}

export interface ControlSocket {
  readonly connection: WorkerStatus["connection"];
  /** Sends one of a feature's `machineEvents`. It is dropped if the socket is down. */
  report(event: Payload): void;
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
  /** The socket tries again every few seconds, so a failure is logged only when it changes. */
  const logChange = (level: "info" | "warn", failure: string): void => {
    if (failure !== lastFailure) log[level](`${failure} The worker keeps trying.`);
    lastFailure = failure;
  };
  const logFailure = (cause: string): void => logChange("info", `The edge cannot be reached (${cause}).`);

  function connect(model: string): EdgeSocket {
    const announcement = new URLSearchParams({ model });
    const own = connectToEdge(edge, `/machines/socket?${announcement.toString()}`, hubFrameSchema, {
      isControl: true,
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
        const outdated = outdatedSideIn(headers["tiller-protocol"]);
        if (outdated) logChange("warn", mismatchSentence(outdated));
        else if (status === 401) options.onFatalError(REVOKED);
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
    report(event): void {
      if (state === "connected") socket.send(prepareMachineEvent(event, options.features));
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

/** A query that fails is answered too, so that the Hub does not have to wait for its timeout. */
async function answerQuery(
  { number, query }: Extract<HubFrame, { type: "query" }>,
  options: ControlSocketOptions,
): Promise<MachineFrame> {
  try {
    return prepareQueryResult(number, query.queryName, await options.runQuery(query), options.features);
  } catch (error) {
    options.log.warn(`The query "${query.queryName}" failed: ${describeError(error)}`);
    return prepareQueryError(number, describeError(error));
  }
}
