/** Stop, Interrupt and `/clear`. They pass the inbox; only the worker can say what became of a submitted message. */
import { BEGINNING } from "../../protocol/frames.ts";
import { inState, settle } from "./inbox.ts";
import type { StopKind, ThreadState } from "./state.ts";

const STRENGTH: Readonly<Record<StopKind, number>> = { interrupt: 0, stop: 1, clear: 2 };

export function isWorkerNeeded(thread: ThreadState): boolean {
  const { run, compacting, stop } = thread.head.value;
  return run !== null || compacting || stop !== null || inState(thread, "submitted").length > 0;
}

/** Gives the number of messages that were handed back at once. */
export function orderStop(thread: ThreadState, asked: StopKind): number {
  const { stop, orders, stream } = thread.head.value;
  const waiting = asked === "interrupt" ? [] : inState(thread, "waiting");
  if (asked !== "interrupt") for (const message of waiting) settle(thread, message, { kind: "returned", why: asked });
  if (isWorkerNeeded(thread) || (asked === "clear" && stream !== null)) {
    const kind = stop && STRENGTH[stop.kind] > STRENGTH[asked] ? stop.kind : asked;
    thread.head.update({ orders: orders + 1, stop: { order: orders + 1, kind } });
    sendStop(thread);
  }
  return waiting.length;
}

export function sendStop(thread: ThreadState): void {
  const { stop, link } = thread.head.value;
  if (stop && link.phase === "ready") thread.send({ type: "stop", order: stop.order, clear: stop.kind === "clear" });
}

export function onStopped(thread: ThreadState, order: number): void {
  const { stop, session } = thread.head.value;
  if (stop?.order !== order) return;
  takeBackSubmitted(thread, false);
  thread.head.update({ stop: null, crashes: 0 });
  if (stop.kind === "clear") thread.head.update({ session: Math.max(session + 1, thread.now), position: BEGINNING });
}

/** The worker has said that pi holds none of them. */
export function takeBackSubmitted(thread: ThreadState, again: boolean): void {
  const why = thread.head.value.stop?.kind ?? "interrupt";
  for (const message of inState(thread, "submitted")) {
    if (why === "interrupt") thread.inbox.put(message.id, { ...message, again, state: { kind: "waiting" } });
    else settle(thread, message, { kind: "returned", why });
  }
}
