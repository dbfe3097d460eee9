/**
 * The `schedule` tool, with which pi adds, lists and cancels prompts for its own thread, and what an undo or a redo says
 * about those. A change is an entry in the session file, so it reaches the edge once, even after a crash.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { SessionManager, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TInteger, TObject, TOptional, TString } from "typebox";
import { LINE_LIMIT, PROMPT_LIMIT } from "../../../protocol/fields.ts";
import { localZone } from "../../../protocol/settings.ts";
import { clipLine } from "../../../protocol/text.ts";
import { defineSessionFeature, type JobContext, type ProcessContext } from "../../../worker/feature-api/session.ts";
import { sdk } from "../../../worker/pi/sdk.ts";
import { hasSecret } from "../../../worker/secrets/scan.ts";
import { remoteCalls } from "../../../worker/session/ipc.ts";
import { moveNotes } from "../../undo/worker/api.ts";
import { contract, type PiSchedule, type ScheduleChange } from "../contract.ts";
import { describeTiming } from "../time/timing.ts";
import {
  CANCEL_ENTRY_TYPE,
  cancelledBy,
  changesBetween,
  SCHEDULE_ENTRY_TYPE,
  scheduledBy,
  scheduleEntries,
  type ScheduleEntry,
} from "./entries.ts";
import type { ScheduleCalls } from "./supervisor.ts";

/** Each reads as well in a plan as in a result. */
const SENTENCES = {
  cancelled: (names: string) => `This cancels ${names}.`,
  restored: (names: string) => `This brings back ${names}.`,
  passed: (names: string) => `This cannot bring back ${names}: the time has passed.`,
  removed: (names: string) => `This cannot bring back ${names} that was removed.`,
};
const UNKNOWN = "This includes what pi scheduled or cancelled. /schedule list shows what is left.";

/** `known` is what the Hub has before the changes, or null if it could not be asked. */
export function scheduleNotes(changes: readonly ScheduleChange[], known: readonly PiSchedule[] | null): string[] {
  if (known === null) return changes.length > 0 ? [UNKNOWN] : [];
  const groups = Map.groupBy(changes, (change) => outcomeOf(change, find(known, change)));
  return [...groups].flatMap(([outcome, group]) => {
    const names = group
      .map((change) => find(known, change))
      .map((each) => (each ? `schedule ${each.number} (${clipLine(each.prompt, 40)})` : "a schedule of pi's"));
    return outcome === null ? [] : SENTENCES[outcome]([...new Set(names)].join(", "));
  });
}

function find(known: readonly PiSchedule[], { askedAt }: ScheduleChange): PiSchedule | undefined {
  return known.find((each) => each.askedAt === askedAt);
}

function outcomeOf({ how }: ScheduleChange, schedule: PiSchedule | undefined): keyof typeof SENTENCES | null {
  if (schedule?.state === "ended") return null;
  if (how !== "restored") return schedule && schedule.state !== "withdrawn" ? "cancelled" : null;
  return !schedule ? "removed" : schedule.nextAt === null ? "passed" : "restored";
}

async function describeMove({ session, callSupervisor }: JobContext, destinationId: string): Promise<string[]> {
  const { sessionManager } = session;
  const changes = changesBetween(sessionManager.getBranch(), sessionManager.getBranch(destinationId));
  if (changes.length === 0) return [];
  const { listSchedules } = remoteCalls<ScheduleCalls>(callSupervisor);
  return scheduleNotes(changes, await listSchedules().catch(() => null));
}

const SCHEDULE_TOOL = "schedule";

/** A new schedule reaches the Hub by way of its Thread, so a list waits this long for one that it lacks. */
const ARRIVAL_MS = 5_000;
const STATES = { active: "active", paused: "paused", proposed: "waits for the user to confirm it" } as const;

/** This is plain JSON Schema, because loading a second copy of TypeBox would add to every session's time and memory. */
const parameters = {
  type: "object",
  properties: {
    action: { type: "string", enum: ["add", "list", "cancel"], description: 'The default is "add"' },
    when: {
      type: "string",
      maxLength: LINE_LIMIT,
      description: 'For add: such as "in 10m", "tomorrow 9am", "every weekday at 09:00", "every 2h" or a cron line',
    },
    prompt: { type: "string", maxLength: PROMPT_LIMIT, description: "For add: the message that you will get then" },
    number: { type: "integer", description: "For cancel: the schedule's number, which list shows" },
  },
} as unknown as TObject<Record<"action" | "when" | "prompt", TOptional<TString>> & { number: TOptional<TInteger> }>;

type Context = Pick<ProcessContext, "timeZone"> & ScheduleCalls;

function scheduleTool(sessionManager: SessionManager, context: Context): ToolDefinition {
  return sdk.defineTool({
    name: SCHEDULE_TOOL,
    label: "Schedule",
    description:
      "Have a prompt sent to you in this conversation later, once or repeatedly. Use it instead of sleeping, and then end your turn. The user sees the schedule and can cancel it. You can list and cancel what you have scheduled here.",
    promptSnippet: "Continue this conversation at a later time, or list or cancel such a schedule",
    parameters,
    // A list must see what an earlier call of the same step has added.
    executionMode: "sequential",
    async execute(_callId, { action = "add", when = "", prompt = "", number }, signal) {
      const text =
        action === "add"
          ? await add(sessionManager, { when, prompt, zone: context.timeZone ?? localZone() })
          : await listPending(sessionManager, context, signal).then((pending) =>
              action === "list" ? describe(pending) : cancel(sessionManager, pending, number),
            );
      return { content: [{ type: "text", text }], details: undefined };
    },
  });
}

async function add(sessionManager: SessionManager, asked: Omit<ScheduleEntry, "askedAt">): Promise<string> {
  if (asked.prompt.trim() === "") throw new Error("Give a `prompt`: the message that you will get then.");
  // The prompt is shown in the thread, so pi would get it back with the secret hidden.
  if (await hasSecret(asked.prompt))
    throw new Error(
      "Nothing was scheduled, because the prompt has a secret. Name the variable or the file that has it instead.",
    );
  // Most sessions never schedule anything, and so need not load the library that reads dates.
  const { readWhen } = await import("../time/when.ts");
  // The time identifies the schedule, so two calls in one millisecond must not share it.
  const last = sessionManager.getEntries().map(scheduledBy).findLast(Boolean)?.askedAt;
  const now = Date.now();
  const askedAt = last !== undefined && last >= now && last < now + 1_000 ? last + 1 : now;
  const read = readWhen(asked.when, { now: askedAt, zone: asked.zone });
  if ("error" in read) throw new Error(read.error);
  const [timing, other] = read.timings;
  if (other)
    throw new Error(
      `Nothing was scheduled, because that can mean: ${read.timings.map(describeTiming).join("; or ")}. Give the date, and am or pm. If you cannot tell which the user means, ask.`,
    );
  sessionManager.appendCustomEntry(SCHEDULE_ENTRY_TYPE, { ...asked, askedAt } satisfies ScheduleEntry);
  const condition =
    timing.kind === "once" ? "The user may be asked to confirm it." : "It starts when the user presses Confirm.";
  return `Requested: ${describeTiming(timing)} (${timing.zone}). ${condition}`;
}

type Pending = PiSchedule & { readonly state: keyof typeof STATES };

/** The Hub is asked, because people can confirm, pause and remove a schedule without pi hearing of it. */
async function listPending(
  sessionManager: SessionManager,
  context: Context,
  signal: AbortSignal | undefined,
): Promise<Pending[]> {
  const branch = sessionManager.getBranch();
  const asked = branch.flatMap((entry) => scheduledBy(entry) ?? []);
  const cancelled = new Set(branch.map(cancelledBy));
  let all = await context.listSchedules();
  const isOnItsWay = ({ askedAt }: ScheduleEntry): boolean =>
    Math.abs(Date.now() - askedAt) < ARRIVAL_MS && !all.some((each) => each.askedAt === askedAt);
  while (asked.some(isOnItsWay)) all = await sleep(200, null, { signal }).then(context.listSchedules);
  return all
    .filter((each): each is Pending => each.state in STATES && !cancelled.has(each.askedAt))
    .sort((a, b) => a.number - b.number);
}

function describe(pending: readonly Pending[]): string {
  const lines = pending.map(({ number, when, state, nextAt, prompt }) => {
    const next = state === "active" && nextAt !== null ? `, next at ${new Date(nextAt).toISOString()}` : "";
    return `${number}: ${when}, ${STATES[state]}${next}: ${JSON.stringify(clipLine(prompt, 300))}`;
  });
  return lines.join("\n") || "You have nothing scheduled in this conversation.";
}

function cancel(sessionManager: SessionManager, pending: readonly Pending[], number: number | undefined): string {
  const schedule = pending.find((each) => each.number === number);
  if (!schedule)
    throw new Error(`Nothing was cancelled: \`number\` must be that of a schedule of yours.\n${describe(pending)}`);
  sessionManager.appendCustomEntry(CANCEL_ENTRY_TYPE, schedule.askedAt);
  return `Cancelled schedule ${schedule.number}: ${schedule.when}.`;
}

export const schedules = defineSessionFeature(contract, {
  tools({ sessionManager, timeZone, callSupervisor }) {
    const { listSchedules } = remoteCalls<ScheduleCalls>(callSupervisor);
    return [scheduleTool(sessionManager, { timeZone, listSchedules })];
  },
  readOnlyTools: [SCHEDULE_TOOL],
  entryReader: scheduleEntries,
  contributions: [moveNotes.contribute(describeMove)],
});
