import { clip } from "../../protocol/text.ts";
import type { Wait } from "../thread/next-step.ts";
import type { Run } from "../thread/state.ts";
import { type Body, CONTENT_LIMIT, privately } from "./body.ts";
import { stalls } from "./notices.ts";
import { counted, inlineCode, machineName, money, plainLine } from "./plain.ts";
import { describeWait } from "./receipt.ts";
import type { SessionInfo } from "../../protocol/events.ts";

const LISTED = 7;

export interface ThreadStatus {
  readonly machine: string | null;
  readonly sessionInfo: SessionInfo | null;
  readonly isLent: boolean;
  readonly connected: boolean;
  readonly run: Run | null;
  readonly unread: readonly { readonly text: string; readonly wait: Wait }[];
  readonly undelivered: number;
  readonly stall: keyof typeof stalls | null;
}

export function renderThreadStatus(status: ThreadStatus): Body {
  const { machine, sessionInfo, isLent, connected, run, unread, undelivered, stall } = status;
  const doing = run
    ? `**Working** since <t:${Math.floor(run.startedAt / 1000)}:R>`
    : isLent && connected
      ? "**Open in the terminal**"
      : "**Idle**";
  const where = machine === null ? "" : ` on ${machineName(machine)}${run && !connected ? ", out of touch" : ""}`;
  const lines = unread.map(({ text, wait }) => `${plainLine(text, 80)} · ${describeWait(wait, machine)}`);
  return privately(
    [
      doing + where,
      ...(sessionInfo ? aboutLines(sessionInfo) : []),
      unread.length > 0 ? `${counted(unread.length, "unread message")}:` : "Nothing is unread.",
      ...list(lines),
      ...(undelivered > 0 ? [`${counted(undelivered, "post")} on the way to this thread.`] : []),
      ...(stall ? [`⚠ ${stalls[stall]}`] : []),
    ].join("\n"),
  );
}

function aboutLines({
  project,
  branch,
  hasWorktree,
  model,
  thinking,
  context,
  spent,
  cap,
  status,
}: SessionInfo): string[] {
  return [
    `Project: ${plainLine(project, 64)}`,
    ...(branch === null ? [] : [`Branch: ${inlineCode(branch, 80)}${hasWorktree ? ", in its own worktree" : ""}`]),
    `Model: ${plainLine(model, 80)}, thinking ${plainLine(thinking, 20)}`,
    ...(context === null ? [] : [`Context: ${Math.round(context)}% full`]),
    `Cost: ${money(spent)}${cap > 0 ? ` of a ${money(cap)} cap` : ""}`,
    ...(status ? [`Extensions: ${plainLine(status, 200)}`] : []),
  ];
}

export function withWarning(body: Body, warning: string | null): Body {
  return warning === null ? body : { ...body, content: clip(`${body.content}\n⚠ ${warning}`, CONTENT_LIMIT) };
}

function list(lines: readonly string[]): string[] {
  const more = lines.length > LISTED ? [`and ${lines.length - LISTED} more`] : [];
  return [...lines.slice(0, LISTED), ...more].map((line) => `- ${line}`);
}
