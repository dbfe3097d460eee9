/**
 * The one way out for text. Every event, preview and query result has its secrets hidden here on its way to the edge, so
 * a new job, query or event is covered without any code of its own. A file's are hidden when its copy is written.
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
import { CAUSE_LIMIT } from "../../protocol/fields.ts";
import { JOBS } from "../../protocol/jobs.ts";
import { QUERIES, type QueryName, type ThreadProcess } from "../../protocol/queries.ts";
import { splitText, tail } from "../../protocol/text.ts";
import { hideKnownInPage } from "../secrets/patch.ts";
import { redact, redactUnfinished } from "../secrets/redact.ts";
import { type FullActivity, shortenActivity } from "../session/activity.ts";
import type { DriverEvent } from "../session/driver-events.ts";
import { base64Pieces } from "../session/file-pieces.ts";
import { fitToSchema } from "./fit-to-schema.ts";

const TASK_LINES_SHOWN = 12;
const OUTPUT_SEARCHED = 16_000;

/** The fields of an event that must arrive unchanged: its tag, identifiers, and the bytes of a file. */
const VERBATIM_IN_EVENTS = ["kind", "id", "done", "otherThreadId", "kept", "base64", "turn", "fingerprint"];

/** The fixed words of the protocol. A password may happen to be one of them, and the edge would refuse the frame without it. */
const KEYWORDS = keywordsOf([eventSchema, JOBS, QUERIES]);

function keywordsOf(schemas: unknown, found: Set<unknown> = new Set(), seen: Set<unknown> = new Set()): Set<unknown> {
  if (typeof schemas !== "object" || schemas === null || seen.has(schemas)) return found;
  seen.add(schemas);
  const { type, literal, options } = schemas as { type?: unknown; literal?: unknown; options?: unknown[] };
  for (const word of type === "literal" ? [literal] : type === "picklist" ? (options ?? []) : []) found.add(word);
  for (const inner of Object.values(schemas)) keywordsOf(inner, found, seen);
  return found;
}

/** Copies a JSON value, with the secrets hidden in every string except those of its own `verbatim` fields. */
function hideSecrets<T>(value: T, verbatim: readonly string[] = []): T {
  if (typeof value === "string") return KEYWORDS.has(value) ? value : (redact(value) as T);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item: unknown) => hideSecrets(item, verbatim)) as T;
  const hideField = (key: string, inner: unknown): unknown => {
    if (verbatim.includes(key)) return inner;
    return key === "code" && "pageCount" in value ? hideKnownInPage(String(inner)) : hideSecrets(inner);
  };
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, hideField(key, inner)])) as T;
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

/** The part of a command's output that is searched: far more than a preview shows, so that a key in it is seen whole. */
function endOfOutput(output: string): string {
  const plain = stripVTControlCharacters(output);
  return plain.slice(Math.max(0, plain.trimEnd().length - OUTPUT_SEARCHED));
}

export function preparePreview(activity: FullActivity): Activity {
  // Escape codes are removed first, because they can interrupt a secret, as when grep colours a match inside it.
  const steps = activity.steps.map(({ tail: output, ...step }) => ({
    ...hideSecrets(step),
    tail: (step.state === "running" ? redactUnfinished : redact)(endOfOutput(output)),
  }));
  const draft = redactUnfinished(stripVTControlCharacters(activity.draft));
  const hidden = { ...hideSecrets({ ...activity, steps: [], draft: "" }), steps, draft };
  return fitToSchema(activitySchema, shortenActivity(hidden));
}

/** The last lines of what a side task has printed so far. */
export function prepareTaskOutput(output: string): string {
  const lines = redactUnfinished(stripVTControlCharacters(output)).trimEnd().split("\n");
  return tail(lines.slice(-TASK_LINES_SHOWN).join("\n"), CAUSE_LIMIT);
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
  return fitToSchema<MachineFrame>(machineFrameSchema, { type: "query-error", number, error: hideSecrets(error) });
}
