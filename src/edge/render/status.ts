import { clip } from "../../protocol/text.ts";
import type { MachineStatus } from "../hub/state.ts";
import type { Wait } from "../thread/next-step.ts";
import type { Run } from "../thread/state.ts";
import { type Body, CONTENT_LIMIT, privately } from "./body.ts";
import { stalls } from "./notices.ts";
import { counted, machineName, plainLine } from "./plain.ts";
import { describeWait } from "./receipt.ts";

const LISTED = 7;

export interface ThreadStatus {
  readonly machine: string | null;
  readonly connected: boolean;
  readonly run: Run | null;
  readonly unread: readonly { readonly text: string; readonly wait: Wait }[];
  readonly undelivered: number;
  readonly stall: keyof typeof stalls | null;
}

export function renderThreadStatus({ machine, connected, run, unread, undelivered, stall }: ThreadStatus): Body {
  const doing = run ? `**Working** since <t:${Math.floor(run.startedAt / 1000)}:R>` : "**Idle**";
  const where = machine === null ? "" : ` on ${machineName(machine)}${run && !connected ? ", out of touch" : ""}`;
  const lines = unread.map(({ text, wait }) => `${plainLine(text, 80)} · ${describeWait(wait, machine)}`);
  return privately(
    [
      doing + where,
      unread.length > 0 ? `${counted(unread.length, "unread message")}:` : "Nothing is unread.",
      ...list(lines),
      ...(undelivered > 0 ? [`${counted(undelivered, "post")} on the way to this thread.`] : []),
      ...(stall ? [`⚠ ${stalls[stall]}`] : []),
    ].join("\n"),
  );
}

export function withWarning(body: Body, warning: string | null): Body {
  return warning === null ? body : { ...body, content: clip(`${body.content}\n⚠ ${warning}`, CONTENT_LIMIT) };
}

export function renderMachines(machines: readonly MachineStatus[]): Body {
  if (machines.length === 0) return privately("No machine has joined. Run `tiller start` or `tiller worker` on one.");
  const lines = machines.map(({ name, connected }) => `${machineName(name)} is ${connected ? "connected" : "off"}`);
  return privately([...list(lines), "Use `/status` in a thread for its run and unread messages."].join("\n"));
}

function list(lines: readonly string[]): string[] {
  const more = lines.length > LISTED ? [`and ${lines.length - LISTED} more`] : [];
  return [...lines.slice(0, LISTED), ...more].map((line) => `- ${line}`);
}
