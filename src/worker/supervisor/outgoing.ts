/**
 * The one place where secrets are hidden. Every event, preview, job file and query result passes through here on its
 * way to the edge, so a new job, query or event is covered without any code of its own.
 *
 * The order matters, because a secret that has been cut in two is no longer recognised. First secrets are hidden, and
 * only then is text shortened to the protocol's limits or split into pieces. Other modules pass their text whole.
 */
import { stripVTControlCharacters } from "node:util";
import { choicesSchema } from "../../protocol/choices.ts";
import { type MachineFrame, machineFrameSchema } from "../../protocol/control.ts";
import {
  type Activity,
  activitySchema,
  ANSWER_PIECE_LIMIT,
  eventSchema,
  type WorkerEvent,
} from "../../protocol/events.ts";
import { JOBS } from "../../protocol/jobs.ts";
import { QUERIES, type QueryName, type ThreadProcess } from "../../protocol/queries.ts";
import { splitText, tail } from "../../protocol/text.ts";
import { type FullActivity, shortenActivity } from "../session/activity.ts";
import type { DriverEvent } from "../session/driver-events.ts";
import { base64Pieces } from "../session/file-pieces.ts";
import { fitToSchema } from "./fit-to-schema.ts";
import { redact, redactUnfinished } from "./secrets.ts";
import { CAUSE_LIMIT } from "../../protocol/fields.ts";

const TASK_LINES_SHOWN = 12;

/** The fields of an event that must arrive unchanged: its tag, identifiers, and the bytes of a file. */
const VERBATIM_IN_EVENTS = ["kind", "id", "done", "otherThreadId", "kept", "base64", "turn", "fingerprint"];

/** Copies a JSON value, with the secrets hidden in every string except those of its own `verbatim` fields. */
function hideSecrets<T>(value: T, verbatim: readonly string[] = []): T {
  if (typeof value === "string") return redact(value) as T;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item: unknown) => hideSecrets(item, verbatim)) as T;
  const entries = Object.entries(value as Record<string, unknown>);
  return Object.fromEntries(
    entries.map(([key, inner]) => [key, verbatim.includes(key) ? inner : hideSecrets(inner)]),
  ) as T;
}

/** Returns the events to send. There are several for a long answer, and for a job that uploads a file. */
export function prepareEvent(event: DriverEvent): WorkerEvent[] {
  switch (event.kind) {
    case "answer": {
      const [entry, firstPiece] = event.at;
      const texts = splitText(hideSecrets(event.text), ANSWER_PIECE_LIMIT);
      const pieces = texts.map((text, piece): WorkerEvent => ({
        ...event,
        at: [entry, piece],
        pieces: texts.length,
        text,
      }));
      // A replay leaves out the pieces that the Thread already has.
      return pieces.slice(firstPiece);
    }
    case "handled": {
      const { output, ...handled } = event;
      if (!output) return [handled];
      const { id } = handled;
      const pieces = output.upload ? base64Pieces(output.upload) : [];
      return [
        ...pieces.map((base64, piece): WorkerEvent => ({ kind: "upload", id, piece, base64 })),
        { kind: "handled", id, result: fitToSchema(JOBS[output.name].result, hideSecrets(output.result)) },
      ];
    }
    case "run-ended": {
      const { activity, ...rest } = event;
      return [fitToSchema(eventSchema, { ...hideSecrets(rest), activity: preparePreview(activity) })];
    }
    case "session-info":
      // The edge compares the project's name with the one that a command asks for.
      return [fitToSchema(eventSchema, { ...event, sessionInfo: hideSecrets(event.sessionInfo, ["project"]) })];
    default:
      return [fitToSchema(eventSchema, hideSecrets(event, VERBATIM_IN_EVENTS))];
  }
}

export function preparePreview(activity: FullActivity): Activity {
  // Escape codes are removed first, because they can interrupt a secret, as when grep colours a match inside it.
  const steps = activity.steps.map((step) => ({
    ...step,
    tail: redactUnfinished(stripVTControlCharacters(step.tail)),
  }));
  const hidden = hideSecrets({ ...activity, steps, draft: redactUnfinished(stripVTControlCharacters(activity.draft)) });
  return fitToSchema(activitySchema, shortenActivity(hidden));
}

/** The last lines of what a side task has printed so far. */
export function prepareTaskOutput(output: string): string {
  const lines = redactUnfinished(stripVTControlCharacters(output)).trimEnd().split("\n");
  return tail(lines.slice(-TASK_LINES_SHOWN).join("\n"), CAUSE_LIMIT);
}

/** Returns the bytes of a job's file, both for the upload and for the copy that stays on the machine. */
export function prepareFile(text: string): Buffer {
  return Buffer.from(hideSecrets(text));
}

export function prepareQueryResult(number: number, name: QueryName, result: object): MachineFrame {
  const schema = QUERIES[name].result;
  // A choice's value is an identifier: the edge sends it back when a person picks that choice.
  const hidden = hideSecrets(withOutputPrepared(result), schema === choicesSchema ? ["value"] : []);
  return { type: "query-result", number, queryResult: fitToSchema(schema, hidden) };
}

/** A process may be in the middle of printing a secret, and escape codes can interrupt one. */
function withOutputPrepared(result: object): object {
  if (!("processes" in result)) return result;
  const prepare = (each: ThreadProcess): ThreadProcess => ({
    ...each,
    output: redactUnfinished(stripVTControlCharacters(each.output)).trimEnd(),
  });
  return { ...result, processes: (result.processes as ThreadProcess[]).map(prepare) };
}

export function prepareQueryError(number: number, error: string): MachineFrame {
  return fitToSchema<MachineFrame>(
    machineFrameSchema,
    hideSecrets({ type: "query-result", number, queryResult: [], error }),
  );
}
