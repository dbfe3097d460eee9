/** The responses to `/machine`, and to `/status` in a channel. */
import { clip } from "../../../protocol/text.ts";
import { describeMismatch } from "../../../protocol/version.ts";
import type { Mismatch } from "../../hub/queries.ts";
import { CONTENT_LIMIT, type MessageBody, privateMessage } from "./body.ts";
import { formatMachine, escapeLine } from "./format.ts";
import type { MachineStatus } from "../../hub/machines.ts";

const LISTED = 10;

export function renderMachines(machines: readonly MachineStatus[]): MessageBody {
  if (machines.length === 0) return privateMessage("No machine has joined. Use `/machine pair` to add one.");
  const lines = machines.slice(0, LISTED).map(({ name, connected, outdated, projects, users }) => {
    const state = connected ? "connected" : outdated ? "waiting for an update" : "off";
    const limit = users.length > 0 ? ", for named users only" : "";
    const fix = outdated ? `\n  -# ⚠ Its messages wait: ${describeMismatch(outdated, formatMachine(name))}.` : "";
    return `- ${formatMachine(name)} is ${state}${limit}: ${escapeLine(projects.join(", "), 70)}${fix}`;
  });
  const more = machines.length > LISTED ? [`and ${machines.length - LISTED} more`] : [];
  return privateMessage(clip([...lines, ...more].join("\n"), CONTENT_LIMIT));
}

/** For `/status` in a thread whose machine the edge refuses. */
export function mismatchWarning({ outdated, machine }: Mismatch): string {
  return `Messages wait: ${describeMismatch(outdated, formatMachine(machine))}.`;
}

export function renderPairing(address: string, code: string, minutes: number): MessageBody {
  const isLocal = address.startsWith("http:");
  return privateMessage(
    [
      `Run this on the machine, in the folder that pi should work in. The code works once, for ${minutes} minutes.`,
      `\`\`\`sh\ntiller worker --edge ${address || "EDGE_ADDRESS"} --code ${code}\n\`\`\``,
      ...(isLocal ? ["This edge listens on loopback only. For another machine to reach it, use `tiller deploy`."] : []),
    ].join("\n"),
  );
}

export function renderRevoked(name: string): MessageBody {
  return privateMessage(`${formatMachine(name)} is revoked and cut off. Its threads' unread messages are handed back.`);
}

export const repeatedPairing = privateMessage("That request has had its code. Use `/machine pair` again.");
export const unknownMachine = privateMessage(
  "No one machine has that name. Pick one from the list that appears as you type.",
);
