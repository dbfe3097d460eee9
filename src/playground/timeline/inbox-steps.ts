import { isUnread, type StoredState } from "../../protocol/message-state.ts";
import type { Step } from "./view.ts";
import type { WorkerEvent } from "../../protocol/events.ts";

/** As much of a row of the inbox as the timeline needs. */
export interface Row {
  readonly id: string;
  readonly kind: string;
  readonly text: string;
  readonly attached?: { readonly files: readonly { readonly name: string }[] };
  readonly state: StoredState;
}

export interface Causes {
  /** Those of the worker's frame that the transaction took in. */
  readonly events: readonly WorkerEvent[];
  wasDeleted(id: string): boolean;
}

export type InboxStep = Omit<Step, "at"> & { readonly id: string; readonly text: string };

export function inboxSteps(before: readonly Row[], after: readonly Row[], causes: Causes): InboxStep[] {
  const rows = new Map([...before, ...after].map((row) => [row.id, row]));
  // A wake is the Thread's own message, and nobody sent it.
  return [...rows.values()]
    .filter(({ kind }) => kind !== "wake")
    .flatMap(({ id, text, attached }) => {
      const [was, is] = [before, after].map((all) => all.find((row) => row.id === id)?.state);
      const steps = is ? stepsTo(is, was) : was && isUnread(was) ? [leaving(id, causes)] : [];
      return steps.map((step) => ({ ...step, id, text: text || (attached?.files[0]?.name ?? "") }));
    });
}

function stepsTo(is: StoredState, was: StoredState | undefined): Omit<Step, "at">[] {
  const steps: Omit<Step, "at">[] = was ? [] : [{ stage: "stored" }];
  if (is.kind === "submitted") {
    const isSameOrder = was?.kind === "submitted" && was.requestNumber === is.requestNumber;
    if (!isSameOrder) steps.push({ stage: is.branch });
    if (is.taken && !(isSameOrder && was.taken)) steps.push({ stage: "taken" });
  } else if (is.kind !== was?.kind) {
    if (is.kind === "waiting" && was) steps.push({ stage: "stored", why: "taken back" });
    if (is.kind === "returned") steps.push({ stage: "returned", why: is.why });
    if (is.kind === "failed") steps.push({ stage: "failed", why: is.cause });
  }
  return steps;
}

/** An unread row that leaves the inbox with no cause is what the product promises never to have. */
function leaving(id: string, causes: Causes): Omit<Step, "at"> {
  for (const event of causes.events)
    if ((event.kind === "read" || event.kind === "handled") && event.id === id) return { stage: event.kind };
  return { stage: causes.wasDeleted(id) ? "withdrawn" : "lost" };
}
