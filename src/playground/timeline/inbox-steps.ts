/** Derives the timeline's steps from a Thread's inbox before and after one transaction. */
import { isUnread, type StoredState } from "../../protocol/message-state.ts";
import type { Step } from "./view.ts";
import type { WorkerEvent } from "../../protocol/events.ts";

/** The fields of an inbox row that the timeline needs. */
export interface Row {
  readonly id: string;
  readonly kind: string;
  readonly text: string;
  readonly attached?: { readonly files: readonly { readonly name: string }[] };
  /** An edit or deletion that waits for the worker to give the message back. */
  readonly change?: object;
  readonly state: StoredState;
}

export interface Causes {
  /** The worker's events that the transaction applied. */
  readonly events: readonly WorkerEvent[];
  /** Its author has deleted it, or made an edit that the transaction applied, which may have left it empty. */
  wasChanged(id: string): boolean;
  /** The message has become the answer to a question. */
  isAnswer(id: string): boolean;
}

export type InboxStep = Omit<Step, "at"> & { readonly id: string; readonly text: string };

export function inboxSteps(before: readonly Row[], after: readonly Row[], causes: Causes): InboxStep[] {
  const rows = new Map([...before, ...after].map((row) => [row.id, row]));
  // A system message is the Thread's own, so the timeline leaves it out.
  return [...rows.values()]
    .filter(({ kind }) => kind !== "system")
    .flatMap(({ id, text, attached }) => {
      const [was, is] = [before, after].map((all) => all.find((row) => row.id === id)?.state);
      const steps = is ? stepsTo(is, was) : was && isUnread(was) ? [departure(id, causes)] : [];
      return steps.map((step) => ({ ...step, id, text: text || (attached?.files[0]?.name ?? "") }));
    });
}

function stepsTo(is: StoredState, was: StoredState | undefined): Omit<Step, "at">[] {
  const steps: Omit<Step, "at">[] = was ? [] : [{ stage: "stored" }];
  if (is.kind === "submitted") {
    const isSameRequest = was?.kind === "submitted" && was.requestNumber === is.requestNumber;
    if (!isSameRequest) steps.push({ stage: is.branch });
    if (is.taken && !(isSameRequest && was.taken)) steps.push({ stage: "taken" });
  } else if (is.kind !== was?.kind) {
    if (is.kind === "waiting" && was) steps.push({ stage: "stored", why: isUnread(was) ? "taken back" : "sent again" });
    if (is.kind === "returned") steps.push({ stage: "returned", why: is.why });
    if (is.kind === "failed") steps.push({ stage: "failed", why: is.cause });
  }
  return steps;
}

/** Why an unread row left the inbox. If there is no cause, it was lost, which the product promises never happens. */
function departure(id: string, causes: Causes): Omit<Step, "at"> {
  for (const event of causes.events)
    if ((event.kind === "read" || event.kind === "handled") && event.id === id) return { stage: event.kind };
  if (causes.wasChanged(id)) return { stage: "withdrawn" };
  return causes.isAnswer(id) ? { stage: "handled", why: "Used as the answer to a question" } : { stage: "lost" };
}
