/** The response to `/status` in a thread. */
import type { SessionInfo } from "../../../protocol/events.ts";
import type { ThreadStatus } from "../../conversation/action-result.ts";
import { type MessageBody, privateMessage } from "./body.ts";
import { escapeLine, formatDollars, formatMachine, inlineCode, pluralize } from "./format.ts";
import { describeWaitReason } from "./receipt.ts";
import { type OutboxProblem, outboxWarnings } from "./warnings.ts";

const MESSAGES_LISTED = 7;

/** `pendingPosts` counts the results that have not reached Discord yet. */
export function renderThreadStatus(
  status: ThreadStatus,
  pendingPosts: number,
  problem: OutboxProblem | null,
): MessageBody {
  const { machine, sessionInfo, isInTerminal, isConnected, run, unread } = status;
  const activity = run
    ? `**Working** since <t:${Math.floor(run.startedAt / 1000)}:R>`
    : isInTerminal && isConnected
      ? "**Open in the terminal**"
      : "**Idle**";
  const where = machine === null ? "" : ` on ${formatMachine(machine)}${run && !isConnected ? ", out of touch" : ""}`;
  return privateMessage(
    [
      activity + where,
      ...(sessionInfo ? sessionLines(sessionInfo) : []),
      unread.length > 0 ? `${pluralize(unread.length, "unread message")}:` : "Nothing is unread.",
      ...bulletList(
        unread.map(({ text, reason }) => `${escapeLine(text, 80)} · ${describeWaitReason(reason, machine)}`),
      ),
      ...(pendingPosts > 0 ? [`${pluralize(pendingPosts, "post")} on the way to this thread.`] : []),
      ...(problem ? [`⚠ ${outboxWarnings[problem]}`] : []),
    ].join("\n"),
  );
}

function sessionLines({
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
    `Project: ${escapeLine(project, 64)}`,
    ...(branch === null ? [] : [`Branch: ${inlineCode(branch, 80)}${hasWorktree ? ", in its own worktree" : ""}`]),
    `Model: ${escapeLine(model, 80)}, thinking ${escapeLine(thinking, 20)}`,
    ...(context === null ? [] : [`Context: ${Math.round(context)}% full`]),
    `Cost: ${formatDollars(spent)}${cap > 0 ? ` of a ${formatDollars(cap)} cap` : ""}`,
    ...(status ? [`Extensions: ${escapeLine(status, 200)}`] : []),
  ];
}

function bulletList(lines: readonly string[]): string[] {
  const more = lines.length > MESSAGES_LISTED ? [`and ${lines.length - MESSAGES_LISTED} more`] : [];
  return [...lines.slice(0, MESSAGES_LISTED), ...more].map((line) => `- ${line}`);
}
