/**
 * Merges the driver's reports of one turn of the event loop into one message. Each message costs a frame and a stored row
 * on the edge, and handling it would take a core from pi just as pi makes its request to the model.
 */
import type { SessionMessage } from "./ipc.ts";

type EventsReport = Extract<SessionMessage, { type: "events" }>;

/** Returns the function that sends a message. Messages keep their order, except for `activity-changed` and `catch-up`. */
export function batchReports(post: (message: SessionMessage) => void): (message: SessionMessage) => void {
  let batch: EventsReport | null = null;
  const flush = (): void => {
    if (batch) post(batch);
    batch = null;
  };
  return (message) => {
    // These only ask the supervisor for something, so they may overtake the events.
    if (message.type === "activity-changed" || message.type === "catch-up") return post(message);
    if (message.type !== "events") {
      flush();
      return post(message);
    }
    if (!batch) setImmediate(flush);
    batch = { ...message, events: [...(batch?.events ?? []), ...message.events] };
    // Someone is waiting for an answer, and pi still has the end of its run to handle.
    if (message.events.some(({ kind }) => kind === "answer")) flush();
  };
}
