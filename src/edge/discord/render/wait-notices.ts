/** The notices that say what plain messages are waiting for, and the text that each is left with afterwards. */
import type { WaitNotice } from "../../conversation/view.ts";
import { type MessageBody, quietMessage } from "./body.ts";
import { formatMachine } from "./format.ts";
import { describeWaitReason } from "./receipt.ts";

export function renderWaitNotice(notice: WaitNotice, machine: string | null): MessageBody {
  const reason = describeWaitReason(notice === "offline" ? "machine" : "capacity", machine);
  return quietMessage(`-# ${reason}. Your messages are stored, and will run in order.`);
}

export function renderClosedWaitNotice(notice: WaitNotice, machine: string | null): MessageBody {
  const name = formatMachine(machine);
  return quietMessage(notice === "offline" ? `-# Waited for ${name} to connect.` : `-# Waited for room on ${name}.`);
}
