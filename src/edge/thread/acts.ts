/** What people can do in a thread. */
import { isUnread } from "../../protocol/message-state.ts";
import { type Answer, message } from "../answer.ts";
import type { Reply } from "../outbox/post.ts";
import { commitModal, editModal } from "../render/modals.ts";
import { notices } from "../render/notices.ts";
import { renderThreadStatus } from "../render/status.ts";
import { accept, settle, unread } from "./inbox.ts";
import { waitOf } from "./next-step.ts";
import { receiptKey } from "./receipts.ts";
import { type Caller, type Letter, machineOf, type Message, type ThreadState } from "./state.ts";
import { isWorkerNeeded, orderStop } from "./stop.ts";
import { admits } from "../hub/state.ts";
import { actOnDialog, type DialogAct } from "./dialogs.ts";

export type Act =
  | DialogAct
  /** Opens the form for a commit's message. */
  | { readonly kind: "commit-form" }
  | { readonly kind: "send"; readonly letter: Letter; readonly reply: Reply }
  /** `run` is set by a button, which must spare any later run. */
  | { readonly kind: "stop"; readonly run: string | null }
  | { readonly kind: "clear" }
  | { readonly kind: "status" }
  | { readonly kind: "interrupt" | "edit" | "discard"; readonly target: string }
  | {
      readonly kind: "resend";
      readonly target: string;
      readonly text: string | null;
      readonly reply: Reply;
    };

export function perform(thread: ThreadState, caller: Caller, act: Act): Answer {
  const { seat, wish } = thread.head.value;
  if (seat && !admits(seat, caller.person.id))
    return message(notices.notAdmitted(seat.machine, act.kind === "send" ? act.letter.text : undefined));
  switch (act.kind) {
    case "rule":
    case "open-form":
    case "turn-page":
      return actOnDialog(thread, caller, act);
    case "commit-form":
      return { kind: "modal", modal: commitModal(wish?.title ?? "") };
    case "send":
      return send(thread, act.letter, act.reply);
    case "stop":
      return stop(thread, act.run);
    case "clear":
      orderStop(thread, "clear");
      return message(notices.cleared);
    case "status":
      return status(thread);
    case "interrupt":
      return interrupt(thread, act.target);
    case "edit":
      return withHandedBack(thread, act.target, (old) => ({ kind: "modal", modal: editModal(old.id, old.text) }));
    case "discard":
      return withHandedBack(thread, act.target, (old) => {
        settle(thread, old, { kind: "withdrawn", why: "discarded" });
        return { kind: "nothing" };
      });
    case "resend":
      return withHandedBack(thread, act.target, (old) => {
        const { kind, quote, attached, job, isInvocation } = old;
        const asked = old.wish && { parentId: old.wish.parentId };
        const letter = {
          id: caller.id,
          kind,
          author: caller.person,
          text: act.text ?? old.text,
          quote,
          attached,
          job,
          isInvocation,
          wish: asked,
        };
        const answer = send(thread, letter, act.reply);
        settle(thread, old, { kind: "withdrawn", why: "resent" });
        return answer;
      });
  }
}

function send(thread: ThreadState, letter: Letter, reply: Reply): Answer {
  const { id } = accept(thread, letter, reply);
  const receipt = thread.outbox.get(receiptKey(id));
  return receipt ? { kind: "receipt", body: receipt.body } : { kind: "nothing" };
}

function stop(thread: ThreadState, run: string | null): Answer {
  if (run !== null && run !== String(thread.head.value.run?.id)) return message(notices.runIsOver);
  const handedBack = orderStop(thread, "stop");
  if (run !== null) return { kind: "nothing" };
  const head = thread.head.value;
  if (isWorkerNeeded(thread)) return message(notices.stopping(machineOf(head), head.link.phase !== "away"));
  return message(handedBack > 0 ? notices.handedBack(handedBack) : notices.nothingToStop);
}

function interrupt(thread: ThreadState, target: string): Answer {
  const waiting = thread.inbox.get(target);
  if (!waiting || !isUnread(waiting.state)) return message(notices.notWaiting);
  if (waitOf(thread, unread(thread), waiting) === "step") orderStop(thread, "interrupt");
  return { kind: "nothing" };
}

function status(thread: ThreadState): Answer {
  const head = thread.head.value;
  const messages = unread(thread);
  return message(
    renderThreadStatus({
      machine: machineOf(head),
      sessionInfo: head.sessionInfo,
      isLent: head.isLent,
      connected: head.link.phase !== "away",
      run: head.run,
      unread: messages
        .filter(({ kind }) => kind !== "wake")
        .map((row) => ({ text: row.text, wait: waitOf(thread, messages, row) })),
      stall: thread.outbox.stall,
      undelivered: thread.outbox.all().filter(({ life, reply }) => life === "result" && !reply).length,
    }),
  );
}

function withHandedBack(thread: ThreadState, id: string, then: (old: Message) => Answer): Answer {
  const old = thread.inbox.get(id);
  return old && !isUnread(old.state) ? then(old) : message(notices.notHandedBack);
}
