/** A worker with no pi, which answers each message at once. What remains of a turn is the edge's share. */
import { NO_ACTIVITY, type WorkerEvent } from "../src/protocol/events.ts";
import { hubFrameSchema, threadFrameSchema } from "../src/protocol/frames.ts";
import { connectToEdge, type EdgeAddress, type EdgeSocket } from "../src/worker/supervisor/edge-socket.ts";
import { answerTo, type Harness } from "./harness.ts";

const IGNORED = { onClose: (): void => {}, onRefused: (): void => {} };

/** Gives the function that lets go of a thread. */
export function startInstantWorker(harness: Harness, edge: EdgeAddress): (threadId: string) => void {
  const sockets = new Map<string, EdgeSocket>();
  const control = connectToEdge(edge, "/machines/socket", hubFrameSchema, {
    ...IGNORED,
    onFrame(frame): void {
      for (const id of frame.type === "attach" ? frame.threads : [])
        if (!sockets.has(id)) sockets.set(id, attach(edge, id));
    },
  });
  harness.defer(() => [control, ...sockets.values()].forEach((socket) => socket.close()));
  return (threadId) => {
    sockets.get(threadId)?.close();
    sockets.delete(threadId);
  };
}

function attach(edge: EdgeAddress, threadId: string): EdgeSocket {
  const stream = crypto.randomUUID();
  let [sent, entries] = [0, 0];
  const emit = (...events: WorkerEvent[]): void => {
    socket.send({ type: "events", stream, first: sent + 1, events });
    sent += events.length;
  };
  const socket = connectToEdge(edge, `/threads/${threadId}/socket`, threadFrameSchema, {
    ...IGNORED,
    onFrame(frame): void {
      if (frame.type === "welcome") {
        emit({ kind: "recovered", at: frame.position, finished: true });
        socket.send({ type: "ready" });
      }
      if (frame.type !== "submit") return;
      const { id, text } = frame;
      emit({ kind: "taken", id }, { kind: "run-started" }, { kind: "read", at: [++entries, 0], id });
      emit(
        { kind: "answer", at: [++entries, 0], pieces: 1, text: answerTo(text) },
        { kind: "run-ended", outcome: { kind: "done" }, activity: NO_ACTIVITY, usage: null },
      );
    },
  });
  return socket;
}
