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
  readonly quote?: { readonly messageId?: string };
  /** It is a side task that someone has stopped. */
  readonly isStopping?: boolean;
  readonly state: StoredState;
}

interface Causes {
  /** The worker's events that the transaction applied. */
  readonly events: readonly WorkerEvent[];
  /** Its author has deleted it, or made an edit that the transaction applied, which may have left it empty. */
  wasChanged(id: string): boolean;
  /** The message has become the answer to a question. */
  isAnswer(id: string): boolean;
}

type InboxStep = Omit<Step, "at"> & { readonly id: string; readonly text: string };

const STOPPED = { stage: "handled", why: "Stopped before it had finished" } as const;
const RETURN_CAUSES: Readonly<Record<Extract<StoredState, { kind: "returned" }>["why"], string>> = {
  stop: "The run was stopped first",
  clear: "The session was cleared first",
  stale: "It waited too long",
  revoked: "The machine was revoked",
  restored: "The edge was restored from a backup",
};

export function inboxSteps(before: readonly Row[], after: readonly Row[], causes: Causes): InboxStep[] {
  const hasNewRow = after.some(({ id }) => !before.some((row) => row.id === id));
  const rows = new Map([...before, ...after].map((row) => [row.id, row]));
  // A system message is the Thread's own, so the timeline leaves it out.
  return [...rows.values()]
    .filter(({ kind }) => kind !== "system")
    .flatMap((row) => {
      const { id, text, attached } = row;
      const [was, is] = [before, after].map((all) => all.find((each) => each.id === id)?.state);
      const steps = is ? stepsTo(is, was) : [isUnread(row.state) ? departure(row, causes) : removal(hasNewRow)];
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
    if (is.kind === "returned") steps.push({ stage: "returned", why: RETURN_CAUSES[is.why] });
    if (is.kind === "failed") steps.push({ stage: "failed", why: is.cause });
  }
  return steps;
}

/** Why an unread row left the inbox. If there is no cause, it was lost, which the product promises never happens. */
function departure({ id, text, quote, isStopping }: Row, causes: Causes): Omit<Step, "at"> {
  for (const event of causes.events) {
    if (event.kind === "read" && event.id === id) return { stage: "read" };
    if (event.kind !== "handled" || event.id !== id) continue;
    if (event.isRepeat) return { stage: "read" };
    return event.isStopped ? STOPPED : { stage: "handled" };
  }
  if (isStopping) return STOPPED;
  if (causes.wasChanged(id)) return { stage: "withdrawn" };
  // A reply with no words of its own ends when the message that it quotes is deleted.
  if (text === "" && quote?.messageId !== undefined && causes.wasChanged(quote.messageId))
    return { stage: "withdrawn" };
  return causes.isAnswer(id) ? { stage: "handled", why: "Used as the answer to a question" } : { stage: "lost" };
}

/** Why a returned or failed row left the inbox. Run replaces it with a new row, which has a trace of its own. */
function removal(hasNewRow: boolean): Omit<Step, "at"> {
  return { stage: "withdrawn", why: hasNewRow ? "Sent again as a new message" : "Discarded" };
}
