/** The responses to `/status`, in a thread and in a channel. */
import { clip } from "../../../protocol/text.ts";
import { describeMismatch } from "../../../protocol/version.ts";
import type { KnownSessionInfo } from "../../conversation/state/session.ts";
import type { ThreadStatus } from "../../conversation/view.ts";
import type { MachineStatus } from "../../hub/machines.ts";
import type { Mismatch } from "../../hub/queries.ts";
import { CONTENT_LIMIT, type MessageBody, privateMessage } from "./body.ts";
import { escapeLine, formatDollars, formatMachine, formatMoment, inlineCode, pluralize } from "./format.ts";
import { type OutboxProblem, outboxWarnings } from "./problems.ts";
import { describeWaitReason } from "./receipt.ts";

const MESSAGES_LISTED = 7;

/** `pendingPosts` counts the results that have not reached Discord yet. */
export function renderThreadStatus(
  status: ThreadStatus,
  pendingPosts: number,
  problem: OutboxProblem | null,
): MessageBody {
  const { machine, sessionInfo, isConnected, run, unread, failure } = status;
  const where = machine === null ? "" : ` on ${formatMachine(machine)}${run && !isConnected ? ", out of touch" : ""}`;
  return privateMessage(
    clip(
      [
        describeActivity(status) + where,
        ...(failure === null ? [] : [`The last run failed. ${escapeLine(failure, 250)}`]),
        ...(sessionInfo ? sessionLines(sessionInfo) : []),
        unread.length > 0 ? `${pluralize(unread.length, "unread message")}:` : "Nothing is unread.",
        ...bulletList(
          unread.map(({ text, reason }) => `${escapeLine(text, 80)} · ${describeWaitReason(reason, machine)}`),
        ),
        ...(pendingPosts > 0 ? [`${pluralize(pendingPosts, "post")} on the way to this thread.`] : []),
        ...(problem ? [`⚠ ${outboxWarnings[problem]}`] : []),
      ].join("\n"),
      CONTENT_LIMIT,
    ),
  );
}

const PHASES = { asking: "**Waiting for an answer**", compacting: "**Compacting**", stopping: "**Stopping**" } as const;

function describeActivity({ run, phase, isBusy, pausedUntil, isInTerminal, isConnected }: ThreadStatus): string {
  const title = phase === "working" || phase === "unreachable" ? null : PHASES[phase];
  if (run) return `${title ?? "**Working**"} since <t:${Math.floor(run.startedAt / 1000)}:R>`;
  if (pausedUntil !== null) return `**Paused** by a usage limit until ${formatMoment(pausedUntil)}`;
  if (isInTerminal && isConnected) return "**Open in the terminal**";
  return title ?? (isBusy && isConnected ? "**Busy**" : "**Idle**");
}

const SANDBOX_STATES = {
  on: "on",
  off: "off",
  unavailable: "⚠ **unavailable**. It cannot start, so this thread runs without it. `tiller doctor` has the fix.",
} as const;

function sessionLines({
  project,
  branch,
  hasWorktree,
  sandbox,
  model,
  thinking,
  context,
  spent,
  cap,
  status,
}: KnownSessionInfo): string[] {
  return [
    `Project: ${escapeLine(project, 64)}`,
    ...(branch === null ? [] : [`Branch: ${inlineCode(branch, 80)}${hasWorktree ? ", in its own worktree" : ""}`]),
    ...(sandbox ? [`Sandbox: ${SANDBOX_STATES[sandbox]}`] : []),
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
