/** Schedules and hooks: the responses to their commands, and the notices about them. */
import { clip, clipLine } from "../../../protocol/text.ts";
import { describeTiming, nextSlot, nextSlots, type Timing } from "../../../protocol/timing.ts";
import { HOOK_LIMITS } from "../../hub/triggers/deliveries.ts";
import { COUNTED_A_DAY, type HookRefusal } from "../../hub/triggers/refusals.ts";
import {
  FAILURES_LIMIT,
  hasEnded,
  type HistoryEntry,
  type Hook,
  type Schedule,
  signingTokenOf,
  type SkipReason,
  spentToday,
  type Trigger,
  type TriggerNotice,
} from "../../hub/triggers/trigger.ts";
import type { ListedTrigger, TriggerChange } from "../../hub/triggers/triggers.ts";
import { type Button, CONTENT_LIMIT, type MessageBody, privateMessage, quietMessage, withMention } from "./body.ts";
import { blockQuote, escapeLine, formatDollars, formatMoment, formatTrigger, inlineCode, pluralize } from "./format.ts";
import { listButtons } from "./list.ts";

const PER_PAGE = 3;

function describeSource(trigger: Trigger): string {
  if (trigger.kind === "hook")
    return trigger.filter.length > 0 ? `on ${inlineCode(trigger.filter.join(", "), 80)}` : "on any event";
  if (trigger.readings) return `its time is not chosen yet (${escapeLine(trigger.timing.zone, 60)})`;
  return `${escapeLine(describeTiming(trigger.timing), 120)} (${escapeLine(trigger.timing.zone, 60)})`;
}

function describePlace({ destination: { channelId, inThread }, target }: Trigger): string {
  return inThread
    ? `continues <#${channelId}>`
    : `opens threads in <#${channelId}>, in ${escapeLine(target.project ?? "", 48)}`;
}

function describeBudget({ budget, payerId }: Trigger): string {
  if (payerId !== undefined) return `uses the budget of no. ${payerId}`;
  return budget === 0 ? "no budget" : `up to ${formatDollars(budget)} a day`;
}

function button(action: "confirm" | "resume" | "remove", { key }: Trigger, label?: string): Button {
  return { action: `trigger-${action}`, target: key, label };
}

/** Discord's limit for the label of a button. */
const LABEL_LIMIT = 80;

function renderReadings(schedule: Schedule, readings: readonly Timing[]): MessageBody {
  const lines = readings.map((timing, index) => {
    const first = formatMoment(nextSlot(timing, schedule.changedAt) ?? schedule.nextAt ?? 0);
    return `${index + 1}. ${escapeLine(describeTiming(timing), 120)}: ${timing.kind === "once" ? "" : "from "}${first}`;
  });
  const question = `${formatTrigger(schedule)}: which do you mean? Nothing runs until you choose.`;
  const place = `-# ${escapeLine(schedule.timing.zone, 60)} · It ${describePlace(schedule)} · ${describeBudget(schedule)}`;
  const choices = readings.map((timing, index): Button => ({
    action: "trigger-confirm",
    target: `${schedule.key}.${index}`,
    label: clipLine(`${index + 1}. ${describeTiming(timing).replace("once, on ", "")}`, LABEL_LIMIT),
  }));
  return {
    ...quietMessage([question, ...lines, blockQuote(schedule.prompt, 900), place].join("\n")),
    buttons: [...choices, button("remove", schedule)],
  };
}

/** How a schedule was read, and when it will run. */
export function renderSchedule(schedule: Schedule): MessageBody {
  if (schedule.readings) return renderReadings(schedule, schedule.readings);
  const { timing, nextAt, state, prompt } = schedule;
  const slots = nextAt === null ? [] : [nextAt, ...nextSlots(timing, nextAt, 2)];
  const lead = {
    active: "Next",
    paused: "Paused. It would run",
    proposed: "It waits for someone to confirm it. It would run",
  };
  const lines = [
    `${formatTrigger(schedule)}: ${describeSource(schedule)}`,
    blockQuote(prompt, 1_200),
    slots.length > 0 && `${lead[state]}: ${slots.map(formatMoment).join(", ")}`,
    `-# It ${describePlace(schedule)} · ${describeBudget(schedule)}`,
  ];
  const start = { active: [], paused: [button("resume", schedule)], proposed: [button("confirm", schedule)] }[state];
  return { ...quietMessage(lines.filter(Boolean).join("\n")), buttons: [...start, button("remove", schedule)] };
}

/** It contains the secret, so it must only be shown privately. */
export function renderHook(hook: Hook, edgeAddress: string): MessageBody {
  const title = `${formatTrigger(hook)}: ${describeSource(hook)}\n${blockQuote(hook.prompt, 500)}`;
  if (hook.state === "proposed") {
    const risk =
      "⚠ This project has **neither a sandbox nor approvals**. Anyone who can put text into an event, such as an issue's title, could talk pi into running commands on the machine. The sandbox is on by default, so remove the setting that turns it off (`TILLER_SANDBOX` or the project's `sandbox`), turn on `TILLER_APPROVALS`, or confirm that you accept this.";
    return {
      ...privateMessage(`${title}\n${risk}`),
      buttons: [button("confirm", hook, "Accept the risk"), button("remove", hook)],
    };
  }
  const isLoopback = edgeAddress.startsWith("http:");
  const lines = [
    title,
    `URL: \`${edgeAddress}/hooks/${hook.hookId}\``,
    `Secret: \`${hook.secret}\``,
    `Signing token: \`${signingTokenOf(hook.secret)}\``,
    "Give the URL and the secret to GitHub, GitLab or Gitea as a webhook, or send the header `Authorization: Bearer SECRET`. The signing token is the same secret, for a sender that uses Standard Webhooks. If the sender makes its own, enter that with `/hook secret`. Copy the secret now: it is not shown again.",
    isLoopback &&
      "⚠ This edge listens on loopback, so only its own machine can reach that URL. For others, run `tiller deploy` and add the hook again, or point a tunnel at that port and use the tunnel's address.",
    `-# It ${describePlace(hook)} · ${describeBudget(hook)}`,
  ];
  return privateMessage(lines.filter(Boolean).join("\n"));
}

export function renderTriggerChange(trigger: ListedTrigger, action: TriggerChange, by: string): MessageBody {
  const { runningIn, prompt } = trigger;
  if (typeof action === "object" && "secret" in action)
    return privateMessage(`${formatTrigger(trigger)} has the new secret, and no longer takes the old one.`);
  if (trigger.kind === "schedule" && action !== "run" && action !== "remove") return renderSchedule(trigger);
  const goesOn =
    runningIn && action === "remove" ? ` Its run in <#${runningIn}> goes on unless you use \`/stop\` there.` : "";
  const done =
    action === "run" ? `runs now, in <#${runningIn}>` : action === "remove" ? "was removed" : "is active again";
  return quietMessage(
    `${formatTrigger(trigger)} ${done} · ${escapeLine(by, 64)}.${goesOn}\n${blockQuote(prompt, 1_200)}`,
  );
}

const SKIPS: Readonly<Record<SkipReason, string>> = {
  merged: "merged into one late run",
  paused: "it was paused",
  budget: "its budget was spent",
  overlap: "the run before had not ended",
  offline: "the machine was offline, and one run waited for it",
};

const OUTCOMES = { done: "✓ reported", quiet: "✓ nothing to report", stopped: "stopped" } as const;

function describeEntry(entry: HistoryEntry): string {
  if (entry.kind === "skipped") return `Skipped ${entry.count} from ${formatMoment(entry.at)}: ${SKIPS[entry.reason]}`;
  const { kind, at, cause, threadId } = entry;
  const outcome =
    kind === "done" || kind === "quiet" || kind === "stopped" ? OUTCOMES[kind] : `⚠ failed: ${escapeLine(cause, 80)}`;
  return `Last run ${formatMoment(at)}${threadId ? ` in <#${threadId}>` : ""}: ${outcome}`;
}

const REFUSALS: Readonly<Record<HookRefusal["reason"], string>> = {
  unsigned: "it had no signature and no token",
  "wrong-secret": "its signature or token was wrong",
  stale: "its timestamp was over 5 minutes off",
  "too-large": "its body was over 1 MiB",
  filter: "`event:` does not take it",
  "same-body": "its signed body had come before",
  flood: "too many deliveries",
  budget: "the budget was spent",
};

function describeRefusal({ reason, at, count, event }: HookRefusal): string {
  const times = count > 1 ? ` (${count}${count >= COUNTED_A_DAY ? " or more" : ""} that day)` : "";
  const lead = reason === "filter" || reason === "same-body" ? "Ignored" : "Refused";
  return `${lead} ${event ? inlineCode(event, 40) : "a request"} ${formatMoment(at)}: ${REFUSALS[reason]}${times}`;
}

function describeState(trigger: ListedTrigger): string {
  if (trigger.runningIn) return `running in <#${trigger.runningIn}>`;
  if (hasEnded(trigger)) return "ended";
  if (trigger.state !== "active") return trigger.state === "paused" ? "**paused**" : "**not confirmed**";
  return trigger.kind === "hook" ? "active" : `next ${formatMoment(trigger.nextAt ?? 0)}`;
}

/** Older refusals are left out if the entry is longer than `room`. */
function listEntry(trigger: ListedTrigger, now: number, room: number): string {
  const { history, prompt, budget } = trigger;
  const lastRun = history.findLast(({ kind }) => kind !== "skipped");
  const lastSkip = history.slice(-2).findLast(({ kind }) => kind === "skipped");
  const waiting = trigger.kind === "hook" && trigger.queue.length > 0 ? ` · ${trigger.queue.length} waiting` : "";
  const spend = `${formatDollars(spentToday(trigger, now))}${budget ? ` of ${formatDollars(budget)}` : ""} today`;
  const lines = [
    `${formatTrigger(trigger)}: ${describeSource(trigger)}`,
    `> ${escapeLine(prompt, 70)}`,
    `-# ${describeState(trigger)}${waiting} · <#${trigger.destination.channelId}> · ${spend}`,
    `-# ${lastRun ? describeEntry(lastRun) : "It has not run yet"}`,
    lastSkip && `-# ${describeEntry(lastSkip)}`,
    ...trigger.refusals.map((refusal) => `-# ${describeRefusal(refusal)}`),
  ].filter((line) => line !== undefined);
  while (lines.join("\n").length > room && lines.length > 5) lines.pop();
  return lines.join("\n");
}

/** `wanted` counts pages from 0. A page beyond the last stands for the last. */
export function renderTriggerList(
  kind: Trigger["kind"],
  all: readonly ListedTrigger[],
  wanted: number,
  now: number,
): MessageBody {
  if (all.length === 0) return privateMessage(`There are no ${kind}s. Add one with \`/${kind} add\`.`);
  const pageCount = Math.ceil(all.length / PER_PAGE);
  const page = Math.min(wanted, pageCount - 1);
  const shown = all.slice(page * PER_PAGE, (page + 1) * PER_PAGE);
  const heading = `**${pluralize(all.length, kind)}**${pageCount > 1 ? ` · page ${page + 1} of ${pageCount}` : ""}`;
  const room = (CONTENT_LIMIT - 50) / shown.length;
  const resumes = shown.filter((each) => each.state === "paused" && !hasEnded(each));
  return {
    ...privateMessage(clip([heading, ...shown.map((each) => listEntry(each, now, room))].join("\n"), CONTENT_LIMIT)),
    buttons: resumes.map((each) => button("resume", each, `Resume ${each.id}`)),
    pageButtons: listButtons(page, pageCount, (number) => ({ action: "triggers", target: `${kind}.${number}` })),
  };
}

export function renderTriggerNotice(notice: TriggerNotice, now: number): MessageBody {
  const body = noticeBody(notice, now);
  return notice.mentionId ? withMention(notice.mentionId, body) : body;
}

function noticeBody(notice: TriggerNotice, now: number): MessageBody {
  if (notice.kind === "not-added")
    return quietMessage(
      `⚠ What pi wanted to schedule will not run. ${notice.cause}\n${blockQuote(notice.prompt, 1_200)}`,
    );
  const { trigger } = notice;
  const say = (text: string): MessageBody =>
    quietMessage(`${formatTrigger(trigger)} ${text}\n> ${escapeLine(trigger.prompt, 200)}`);
  const paused = (text: string): MessageBody => ({
    ...say(`is paused. ${text}`),
    buttons: [button("resume", trigger), button("remove", trigger, "Remove")],
  });
  switch (notice.kind) {
    case "added":
      return trigger.kind === "schedule" ? renderSchedule(trigger) : say("was added.");
    case "cancelled":
      return say("was cancelled by pi.");
    case "missed":
      return say("does not run, because its time passed while it was cancelled. `/schedule run` runs it now.");
    case "budget":
      return say(
        `has spent ${formatDollars(spentToday(trigger, now))} of its ${formatDollars(trigger.budget)} for today, and does not run again before midnight UTC. For more, add it again with a higher \`budget\`.`,
      );
    case "flood":
      return say(
        `is refusing deliveries: it takes ${HOOK_LIMITS.perHour} an hour, and holds ${HOOK_LIMITS.waiting}. The sender gets status 429, and can send them again later. This is said once a day.`,
      );
    case "unguarded":
      return paused("Its project no longer has a sandbox or approvals. Resume accepts that risk.");
    case "paused":
      return paused(
        `${trigger.failures >= FAILURES_LIMIT ? `It failed ${trigger.failures} times in a row` : "It cannot run"}: ${escapeLine(notice.cause, 800)}`,
      );
    case "not-run":
      return say(`did not succeed: ${escapeLine(notice.cause, 800)} \`/schedule run\` tries it again.`);
  }
}
