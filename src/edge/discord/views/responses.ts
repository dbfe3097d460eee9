/** Renders the result of a message or of a user action as the response to its interaction. */
import type { ActionResult } from "../../conversation/view.ts";
import type { Outbox } from "../outbox/outbox.ts";
import { isPendingResult } from "../outbox/post.ts";
import { type InteractionResponse, messageResponse, privateMessage, quietMessage } from "../render/body.ts";
import { editModal } from "../render/controls.ts";
import { dialogModal } from "../render/dialog.ts";
import { echo, escapeLine, formatMachine, pluralize } from "../render/format.ts";
import { refusals } from "../render/problems.ts";
import { renderThreadStatus } from "../render/status.ts";
import { receiptKey, type SharedReceipt } from "./receipts.ts";

export function responseFor(outbox: Outbox, shared: SharedReceipt, result: ActionResult): InteractionResponse {
  const inThread = (text: string): InteractionResponse => messageResponse(quietMessage(text));
  const privately = (text: string): InteractionResponse => messageResponse(privateMessage(text));
  switch (result.kind) {
    case "none":
      return { kind: "nothing" };
    case "stored": {
      const receipt = outbox.get(receiptKey(result.messageId));
      return receipt ? { kind: "receipt", body: receipt.body } : { kind: "nothing" };
    }
    case "status": {
      const pendingPosts = outbox.all().filter((post) => isPendingResult(post) && !post.reply).length;
      return messageResponse(renderThreadStatus(result.status, pendingPosts, outbox.problem));
    }
    case "cleared":
      return inThread("Cleared: the next message starts a new session. Whatever pi has not read is handed back.");
    case "stop-requested":
      return result.isConnected
        ? inThread("Stop sent. Whatever pi has not read is handed back.")
        : inThread(`Stop stored. It reaches ${formatMachine(result.machine)} as soon as that connects.`);
    case "group-handled":
      return { kind: "update", body: shared.afterAction(result) };
    case "possible-retry":
      return result;
    case "retry":
      return messageResponse(refusals.alreadyArrived);
    case "already-sent":
      return privately("That is already under way. Its receipt is above.");
    case "moved-on":
      return privately("The thread has moved on since. Write to pi if it should do more.");
    case "stopped":
      if (result.wasPaused && result.returned === 0) return inThread("Stopped: pi will not go on when the limit ends.");
      return result.returned > 0
        ? inThread(`Stopped: ${pluralize(result.returned, "unread message")} handed back.`)
        : privately("Nothing is running or waiting here.");
    case "edit-form":
      return { kind: "modal", modal: editModal(result.message.id, result.message.text) };
    case "not-needed":
      return inThread(result.text);
    case "side-task-over":
      return privately("That has already ended.");
    case "dialog-form":
      return { kind: "modal", modal: dialogModal(result.dialog) };
    case "not-admitted":
      return privately(
        `${formatMachine(result.machine)} does not admit you. Add your id to its \`TILLER_MACHINE_USERS\`.\n${echo(result.text)}`,
      );
    case "dialog-closed":
      return privately(`That question is over.\n${echo(result.text || undefined)}`);
    case "dialog-answered":
      return privately(`That was already answered · ${escapeLine(result.by, 64)}\n${echo(result.text || undefined)}`);
    case "run-over":
      return privately("That run is over. Use `/stop` for the current one.");
    case "not-waiting":
      return privately("That message is no longer waiting.");
    case "answer-changed":
      return privately("That message was edited, so it was not used as the answer. Check what it offers now.");
    case "not-resendable":
      return privately("That message was already sent again or discarded, or is too old. Send it with `/pi`.");
    case "invalid-decision":
      return messageResponse(refusals.unknownCommand);
    case "owner-only":
      return messageResponse(refusals.ownerOnly);
  }
}
