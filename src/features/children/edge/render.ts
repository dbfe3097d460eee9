/** Renders a parent's children, the questions about them, and a merge. */
import { ButtonStyle } from "discord-api-types/v10";
import type { EndingPart, JobPost } from "../../../edge/discord/render/answer.ts";
import {
  type Button,
  CONTENT_LIMIT,
  defineButtons,
  type MessageBody,
  normalMessage,
  quietMessage,
} from "../../../edge/discord/render/body.ts";
import {
  escapeInvisible,
  escapeLine,
  fitList,
  formatDollars,
  formatFiles,
  formatPath,
  pluralize,
} from "../../../edge/discord/render/format.ts";
import { reviewButtons } from "../../review/edge/api.ts";
import { CHILDREN_LIMIT, type ChildStatus, type MergeResult, UNCONFIRMED_LIMIT, type Work } from "../contract.ts";
import { type Child, isEndState } from "./family.ts";

/**
 * `merge-into-parent` is in the child or the fork, and carries a fingerprint of its files. `merge-child` is in the parent,
 * and carries that thread's id too. The others carry a range of children's numbers.
 */
export const buttons = defineButtons({
  "merge-into-parent": ["Merge into parent", ButtonStyle.Success],
  "merge-child": ["Merge into parent", ButtonStyle.Success],
  "start-children": ["Start", ButtonStyle.Primary],
  "decline-children": ["Do not start", ButtonStyle.Secondary],
  "stop-children": ["Stop them", ButtonStyle.Danger],
});

/** Numbers only rise, so a range never includes a child that was asked for after its message was shown. */
function rangeOf(children: readonly Child[]): string {
  return `${children[0]?.number}.${children.at(-1)?.number}`;
}

export function parseRange(target: string): (number: number) => boolean {
  const [first = NaN, last = NaN] = target.split(".").map(Number);
  return (number) => number >= first && number <= last;
}

function formatTotals({ fileCount, added, removed }: Pick<Work, "fileCount" | "added" | "removed">): string {
  return `${pluralize(fileCount, "file")} +${added} −${removed}`;
}

const STATES: Readonly<Record<ChildStatus["state"], string>> = {
  waiting: "⏳ waiting",
  working: "⏳ working",
  asking: "⚠ needs an answer",
  paused: "⏳ paused",
  done: "✓ done",
  failed: "✕ failed",
  stopped: "⚠ stopped",
  deleted: "✕ deleted",
};

const CHECKS = { none: "", passed: "check passed", failed: "check failed", unchecked: "not checked" } as const;

/** The work of a child that has ended, if it has changed any file. */
function mergeableWorkOf({ status }: Child): Work | null {
  return status && isEndState(status.state) && status.work?.fileCount ? status.work : null;
}

function formatChild(child: Child): string {
  const { number, prompt, phase, status, merged } = child;
  const name = status?.threadId && status.state !== "deleted" ? `<#${status.threadId}>` : escapeLine(prompt, 24);
  if (!status) {
    const state = phase === "proposed" ? "⚠ not confirmed yet" : phase === "declined" ? "✕ not started" : "⏳ starting";
    return `**${number}** ${name} · ${state}`;
  }
  const work = mergeableWorkOf(child);
  const details = work
    ? [formatTotals(work), CHECKS[work.check], merged === work.shown && "merged"]
    : [status.state === "done" && status.work && "no changes"];
  return [`**${number}** ${name}`, STATES[status.state], formatDollars(status.spent), ...details]
    .filter(Boolean)
    .join(" · ");
}

function mergeButton(thread: string, { shown }: Work, label?: string): Button {
  return buttons["merge-child"](`${thread}.${shown}`, { label });
}

export function renderChildren(children: readonly Child[]): MessageBody {
  const spent = children.reduce((sum, { status }) => sum + (status?.spent ?? 0), 0);
  const heading = `**Child threads** · ${formatDollars(spent)}`;
  const merges = children.flatMap((child) => {
    const [work, threadId] = [mergeableWorkOf(child), child.status?.threadId];
    const label = children.length > 1 ? `Merge ${child.number} into parent` : undefined;
    return work && threadId && child.merged !== work.shown ? mergeButton(threadId, work, label) : [];
  });
  const content = fitList([heading], children.map(formatChild), children.length, [], CONTENT_LIMIT);
  return { ...quietMessage(content), buttons: merges };
}

/** With the heading and a mention, this much of the prompts fits one message. */
const PROMPTS_SHOWN = 1_500;

/** Whether a proposal has room for all of the prompt, however many other children it comes to list. */
export function fitsProposal(prompt: string): boolean {
  const text = escapeInvisible(prompt);
  return escapeLine(text, PROMPTS_SHOWN / CHILDREN_LIMIT) === escapeLine(text, PROMPTS_SHOWN);
}

export function renderProposal(proposed: readonly Child[]): MessageBody {
  const why = proposed.some(({ origin }) => origin.isUnattended)
    ? "Nobody was watching the run that asked."
    : `That makes more than ${UNCONFIRMED_LIMIT}.`;
  const lines = proposed.map(
    ({ number, prompt }) =>
      `**${number}** ${escapeLine(escapeInvisible(prompt), Math.floor(PROMPTS_SHOWN / proposed.length))}`,
  );
  const range = rangeOf(proposed);
  return {
    ...normalMessage([`**May pi start ${pluralize(proposed.length, "child thread")}?** ${why}`, ...lines].join("\n")),
    buttons: [buttons["start-children"](range), buttons["decline-children"](range)],
  };
}

export function renderStopOffer(unfinished: readonly Child[]): MessageBody {
  const numbers = unfinished.map(({ number }) => number).join(", ");
  const text = `${pluralize(unfinished.length, "child thread has", "child threads have")} not ended: ${numbers}. Stop here does not stop them.`;
  return { ...quietMessage(text), buttons: [buttons["stop-children"](rangeOf(unfinished))] };
}

/** What a child or a fork shows under its answer. */
export function endingPartFor(work: Work): EndingPart | null {
  if (work.fileCount === 0) return null;
  return {
    line: `Since it left its parent: ${formatTotals(work)}`,
    buttons: [buttons["merge-into-parent"](work.shown)],
  };
}

export function describeMergeResult(result: MergeResult): string {
  switch (result.kind) {
    case "merged":
      return "Merged";
    case "conflict":
      return "⚠ Merged with conflicts, which pi is resolving";
    case "unchanged":
      return `Nothing to merge: this thread has all changes of <#${result.thread}>`;
    case "outdated":
      return "⚠ Nothing was merged, because that thread's files have changed since that message";
  }
}

export function renderMergeResult(result: MergeResult): JobPost | null {
  const source = `<#${result.thread}>`;
  if (result.kind === "outdated") {
    const { work, thread } = result;
    const text = `${source} now has ${formatTotals(work)}.\n${formatFiles(work.files, work.fileCount)}`;
    return { body: { ...normalMessage(text.trim()), buttons: work.fileCount > 0 ? [mergeButton(thread, work)] : [] } };
  }
  const skipped = result.skipped.slice(0, 5).map((path) => formatPath(escapeInvisible(path)));
  const lines = [
    result.kind !== "unchanged" && `**Merged** ${source}: ${formatTotals(result)}. Nothing is committed yet.`,
    result.kind === "conflict" && `Conflicts:\n${formatFiles(result.conflicts)}`,
    skipped.length > 0 &&
      `-# ⚠ Left out, because a merge takes no submodule or nested repository: ${skipped.join(", ")}`,
  ].filter(Boolean);
  return lines.length > 0 ? { body: { ...normalMessage(lines.join("\n")), buttons: [reviewButtons.diff("")] } } : null;
}
