/** The answers of `/machine`, and of `/status` in a channel. */
import type { MachineStatus } from "../hub/state.ts";
import { type Body, privately } from "./body.ts";
import { machineName, plainLine } from "./plain.ts";

const LISTED = 10;

export function renderMachines(machines: readonly MachineStatus[]): Body {
  if (machines.length === 0) return privately("No machine has joined. Use `/machine pair` to add one.");
  const lines = machines.slice(0, LISTED).map(({ name, connected, projects, users }) => {
    const state = (connected ? "connected" : "off") + (users.length > 0 ? ", for named users only" : "");
    return `- ${machineName(name)} is ${state}: ${plainLine(projects.join(", "), 70)}`;
  });
  return privately(
    [...lines, ...(machines.length > LISTED ? [`and ${machines.length - LISTED} more`] : [])].join("\n"),
  );
}

export function renderPairing(address: string, code: string, minutes: number): Body {
  const isLocal = address.startsWith("http:");
  return privately(
    [
      `Run this on the machine, in the folder that pi should work in. The code works once, for ${minutes} minutes.`,
      `\`\`\`sh\ntiller worker --edge ${address || "EDGE_ADDRESS"} --code ${code}\n\`\`\``,
      ...(isLocal ? ["This edge listens on loopback only. For another machine to reach it, use `tiller deploy`."] : []),
    ].join("\n"),
  );
}

export function renderRevoked(name: string): Body {
  return privately(`${machineName(name)} is revoked and cut off. Its threads' unread messages are handed back.`);
}

export const repeatedPairing = privately("That request has had its code. Use `/machine pair` again.");
export const unknownMachine = privately(
  "No one machine has that name. Pick one from the list that appears as you type.",
);
