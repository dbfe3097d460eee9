/** What is shown of a trigger of any kind: its entry in the list, the response to a change, and the notices about it. */
import { ButtonStyle } from "discord-api-types/v10";
import type { Contributions } from "../../../edge/discord/feature.ts";
import {
  CONTENT_LIMIT,
  defineButtons,
  type MessageBody,
  privateMessage,
  quietMessage,
} from "../../../edge/discord/render/body.ts";
import { listButtons } from "../../../edge/discord/render/controls.ts";
import { blockQuote, escapeLine, formatDollars, formatMoment, pluralize } from "../../../edge/discord/render/format.ts";
import { clip } from "../../../protocol/text.ts";
import { findKind, type TriggerKind } from "./kind.ts";
import { FAILURES_LIMIT, type ListedTrigger, spentToday, type Trigger, type TriggerAction } from "./trigger.ts";

export const triggerButtons = defineButtons({
  "trigger-confirm": ["Confirm", ButtonStyle.Success],
  "trigger-resume": ["Resume", ButtonStyle.Primary],
  "trigger-remove": ["Cancel", ButtonStyle.Secondary],
  triggers: ["Refresh", ButtonStyle.Secondary],
});

const PER_PAGE = 3;
/** An entry of the list is never cut to fewer lines than this. */
const LINES_KEPT = 5;

/** A Thread can still have a message of a kind that no feature has any more. */
export function formatTrigger(features: Contributions, { kind, id }: Pick<Trigger, "kind" | "id">): string {
  return findKind(features, kind)?.formatName(id) ?? `**${escapeLine(kind, 64)} ${id}**`;
}

export function describePlaceAndBudget({
  destination: { channelId, inThread },
  target,
  budget,
  payerId,
}: Trigger): string {
  const place = inThread
    ? `continues <#${channelId}>`
    : `opens threads in <#${channelId}>, in ${escapeLine(target.project ?? "", 48)}`;
  const own = budget === 0 ? "no budget" : `up to ${formatDollars(budget)} a day`;
  return `It ${place} · ${payerId === undefined ? own : `uses the budget of no. ${payerId}`}`;
}

/** `name` is the trigger's, and `by` that of the person who changed it. */
export function renderTriggerChange(
  name: string,
  { runningIn, prompt }: ListedTrigger,
  action: TriggerAction,
  by: string,
): MessageBody {
  const goesOn =
    runningIn && action === "remove" ? ` Its run in <#${runningIn}> goes on unless you use \`/stop\` there.` : "";
  const done =
    action === "run" ? `runs now, in <#${runningIn}>` : action === "remove" ? "was removed" : "is active again";
  return quietMessage(`${name} ${done} · ${escapeLine(by, 64)}.${goesOn}\n${blockQuote(prompt, 1_200)}`);
}

const OUTCOMES = { done: "✓ reported", quiet: "✓ nothing to report", stopped: "stopped" } as const;

function describeLastRun({ history }: Trigger): string {
  const last = history.findLast((entry) => entry.kind !== "skipped");
  if (!last) return "It has not run yet";
  const { kind, at, cause, threadId } = last;
  const outcome =
    kind === "done" || kind === "quiet" || kind === "stopped" ? OUTCOMES[kind] : `⚠ failed: ${escapeLine(cause, 80)}`;
  return `Last run ${formatMoment(at)}${threadId ? ` in <#${threadId}>` : ""}: ${outcome}`;
}

function describeState(kind: TriggerKind, trigger: ListedTrigger): string {
  if (trigger.runningIn) return `running in <#${trigger.runningIn}>`;
  if (kind.hasEnded?.(trigger)) return "ended";
  if (trigger.state === "active") return kind.describeActive(trigger);
  return trigger.state === "paused" ? "**paused**" : "**not confirmed**";
}

/** The last notes are left out if the entry is longer than `room`. */
function listEntry(kind: TriggerKind, trigger: ListedTrigger, now: number, room: number): string {
  const { id, prompt, budget, destination, notes } = trigger;
  const waiting = kind.countWaiting?.(trigger) ?? 0;
  const state = describeState(kind, trigger) + (waiting > 0 ? ` · ${waiting} waiting` : "");
  const spend = `${formatDollars(spentToday(trigger, now))}${budget ? ` of ${formatDollars(budget)}` : ""} today`;
  const lines = [
    `${kind.formatName(id)}: ${kind.describeSource(trigger)}`,
    `> ${escapeLine(prompt, 70)}`,
    ...[`${state} · <#${destination.channelId}> · ${spend}`, describeLastRun(trigger), ...notes].map(
      (line) => `-# ${line}`,
    ),
  ];
  while (lines.join("\n").length > room && lines.length > LINES_KEPT) lines.pop();
  return lines.join("\n");
}

/** `wanted` counts pages from 0. A page beyond the last stands for the last. */
export function renderTriggerList(
  kind: TriggerKind,
  all: readonly ListedTrigger[],
  wanted: number,
  now: number,
): MessageBody {
  const { name } = kind;
  if (all.length === 0) return privateMessage(`There are no ${name}s. Add one with \`/${name} add\`.`);
  const pageCount = Math.ceil(all.length / PER_PAGE);
  const page = Math.min(wanted, pageCount - 1);
  const shown = all.slice(page * PER_PAGE, (page + 1) * PER_PAGE);
  const heading = `**${pluralize(all.length, name)}**${pageCount > 1 ? ` · page ${page + 1} of ${pageCount}` : ""}`;
  const entries = shown.map((each) => listEntry(kind, each, now, (CONTENT_LIMIT - 50) / shown.length));
  const paused = shown.filter((each) => each.state === "paused" && !kind.hasEnded?.(each));
  return {
    ...privateMessage(clip([heading, ...entries].join("\n"), CONTENT_LIMIT)),
    buttons: paused.map(({ id, key }) => triggerButtons["trigger-resume"](key, { label: `Resume ${id}` })),
    pageButtons: listButtons(page, pageCount, triggerButtons.triggers, (number) => `${name}.${number}`),
  };
}

export function renderTriggerNotice(kind: TriggerKind, { id, prompt }: Trigger, text: string): MessageBody {
  return quietMessage(`${kind.formatName(id)} ${text}\n> ${escapeLine(prompt, 200)}`);
}

export function renderPaused(kind: TriggerKind, trigger: Trigger, reason: string): MessageBody {
  const { key } = trigger;
  return {
    ...renderTriggerNotice(kind, trigger, `is paused. ${reason}`),
    buttons: [triggerButtons["trigger-resume"](key), triggerButtons["trigger-remove"](key, { label: "Remove" })],
  };
}

export function describePauseCause({ failures }: Trigger, cause: string): string {
  return `${failures >= FAILURES_LIMIT ? `It failed ${failures} times in a row` : "It cannot run"}: ${escapeLine(cause, 800)}`;
}

export function describeSpentBudget(trigger: Trigger, now: number): string {
  return `has spent ${formatDollars(spentToday(trigger, now))} of its ${formatDollars(trigger.budget)} for today, and does not run again before midnight UTC. For more, add it again with a higher \`budget\`.`;
}

/** For a trigger that has ended, and so will not try again by itself. */
export function describeNotRun({ kind }: Trigger, cause: string): string {
  return `did not succeed: ${escapeLine(cause, 800)} \`/${kind} run\` tries it again.`;
}
