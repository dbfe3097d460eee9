/**
 * The tool with which pi schedules a prompt for its own thread. It appends an entry to the session file, so the request
 * is a recorded event like an answer, and reaches the edge once even after a crash.
 */
import type { SessionManager, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TObject, TString } from "typebox";
import { LINE_LIMIT, PROMPT_LIMIT } from "../../protocol/fields.ts";
import { describeTiming } from "../../protocol/timing.ts";
import { readWhen } from "../../protocol/when.ts";
import { localZone } from "../../host/time-zone.ts";
import { SCHEDULE_ENTRY_TYPE, type ScheduleEntry } from "../session/schedule-entries.ts";
import { sdk } from "./sdk.ts";

/** This is plain JSON Schema, because loading a second copy of TypeBox would add to every session's time and memory. */
const parameters = {
  type: "object",
  required: ["when", "prompt"],
  properties: {
    when: {
      type: "string",
      maxLength: LINE_LIMIT,
      description: 'Such as "in 10m", "tomorrow 9am", "every weekday at 09:00", "every 2h" or a cron line',
    },
    prompt: {
      type: "string",
      minLength: 1,
      maxLength: PROMPT_LIMIT,
      description: "The message that you will get then",
    },
  },
} as unknown as TObject<{ when: TString; prompt: TString }>;

export function scheduleTool(sessionManager: SessionManager, timeZone: string | undefined): ToolDefinition {
  return sdk.defineTool({
    name: "schedule",
    label: "Schedule",
    description:
      "Have a prompt sent to you in this conversation later, once or repeatedly. Use it instead of sleeping, and then end your turn. The user sees the schedule and can cancel it.",
    promptSnippet: "Continue this conversation at a later time",
    parameters,
    async execute(_callId, { when, prompt }) {
      const entry: ScheduleEntry = { when, prompt, zone: timeZone ?? localZone(), askedAt: Date.now() };
      const read = readWhen(when, { now: entry.askedAt, zone: entry.zone });
      if ("error" in read) throw new Error(read.error);
      const [timing, other] = read.timings;
      if (other)
        throw new Error(
          `Nothing was scheduled, because that can mean: ${read.timings.map(describeTiming).join("; or ")}. Give the date, and am or pm. If you cannot tell which the user means, ask.`,
        );
      sessionManager.appendCustomEntry(SCHEDULE_ENTRY_TYPE, entry);
      const condition =
        timing.kind === "once" ? "The user may be asked to confirm it." : "It starts when the user presses Confirm.";
      const text = `Requested: ${describeTiming(timing)} (${timing.zone}). ${condition}`;
      return { content: [{ type: "text", text }], details: undefined };
    },
  });
}
