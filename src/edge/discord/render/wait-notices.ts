/** The notices that say what plain messages are waiting for, and the text that each is left with afterwards. */
import type { WaitReason } from "../../conversation/view.ts";
import { type MessageBody, quietMessage } from "./body.ts";
import { formatMachine } from "./format.ts";
import { describeWaitReason } from "./receipt.ts";

const STORED = ". Your messages are stored, and will run in order.";

export function renderWaitNotice(reason: WaitReason, machine: string | null): MessageBody {
  return quietMessage(`-# ${describeWaitReason(reason, machine)}${STORED}`);
}

/** Puts the notice into the past tense. */
export function renderClosedWaitNotice({ content }: MessageBody, machine: string | null): MessageBody {
  if (content.startsWith("-# Waiting for room"))
    return quietMessage(`-# Waited for room on ${formatMachine(machine)}.`);
  return quietMessage(
    `${content
      .replace(/^-# (Waiting|Under way)/, "-# Waited")
      .replace(STORED, "")
      .replace(/: .*/, "")}.`,
  );
}
