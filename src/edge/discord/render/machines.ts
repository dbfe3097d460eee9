/** The responses to `/machine`, and to `/status` in a channel. */
import { type MessageBody, privateMessage } from "./body.ts";
import { formatMachine, escapeLine } from "./format.ts";
import type { MachineStatus } from "../../hub/machines.ts";

const LISTED = 10;

export function renderMachines(machines: readonly MachineStatus[]): MessageBody {
  if (machines.length === 0) return privateMessage("No machine has joined. Use `/machine pair` to add one.");
  const lines = machines.slice(0, LISTED).map(({ name, connected, projects, users }) => {
    const state = (connected ? "connected" : "off") + (users.length > 0 ? ", for named users only" : "");
    return `- ${formatMachine(name)} is ${state}: ${escapeLine(projects.join(", "), 70)}`;
  });
  return privateMessage(
    [...lines, ...(machines.length > LISTED ? [`and ${machines.length - LISTED} more`] : [])].join("\n"),
  );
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
