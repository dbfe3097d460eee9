/**
 * The one way out for text. Every event, preview and query result has its secrets hidden here on its way to the edge,
 * so a new job, query or event is covered without any code of its own. A file's are hidden when its copy is written.
 *
 * The order matters, because a secret that has been cut in two is no longer recognised. First secrets are hidden, and
 * only then is text shortened to the protocol's limits or split into pieces. Other modules pass their text whole.
 */
import { stripVTControlCharacters } from "node:util";
import * as v from "valibot";
import { choicesSchema } from "../../protocol/choices.ts";
import type { Payload, PayloadType } from "../../protocol/contract.ts";
import {
  type Activity,
  activitySchema,
  ANSWER_PIECE_LIMIT,
  eventSchema,
  type WorkerEvent,
} from "../../protocol/events.ts";
import { CAUSE_LIMIT, id as idSchema } from "../../protocol/fields.ts";
import { type MachineFrame, machineFrameSchema } from "../../protocol/frames.ts";
import { clip, splitText, tail } from "../../protocol/text.ts";
import { oncePer } from "../feature-api/state.ts";
import type { SupervisorFeatures, SupervisorHooks } from "../feature-api/supervisor.ts";
import { redact, redactUnfinished } from "../secrets/redact.ts";
import { shortenActivity } from "../session/activity.ts";
import type { DriverEvent, FullActivity } from "../session/pi-adapter.ts";
import { base64Pieces } from "../session/recorded-events.ts";

const SIDE_TASK_LINES_SHOWN = 12;
const OUTPUT_SEARCHED = 16_000;

/** The fields of an event that must arrive unchanged: its tag, identifiers, and the bytes of a file. */
const VERBATIM_IN_EVENTS = ["kind", "id", "done", "otherThreadId", "kept", "base64"];

interface HidingRules {
  /** The fixed words of the protocol. A password may happen to be one of them, and the edge would refuse the frame without it. */
  readonly keywords: ReadonlySet<unknown>;
  readonly hooks: readonly SupervisorHooks[];
}

const CORE_RULES: HidingRules = { keywords: keywordsOf(eventSchema), hooks: [] };

const rulesOf = oncePer(({ contracts, hooks }: SupervisorFeatures): HidingRules => ({
  keywords: keywordsOf([eventSchema, contracts]),
  hooks: hooks.filter((hook) => "hideInField" in hook),
}));

function keywordsOf(schemas: unknown, found: Set<unknown> = new Set(), seen: Set<unknown> = new Set()): Set<unknown> {
  if (typeof schemas !== "object" || schemas === null || seen.has(schemas)) return found;
  seen.add(schemas);
  const { type, literal, options } = schemas as { type?: unknown; literal?: unknown; options?: unknown[] };
  for (const word of type === "literal" ? [literal] : type === "picklist" ? (options ?? []) : []) found.add(word);
  for (const inner of Object.values(schemas)) keywordsOf(inner, found, seen);
  return found;
}

/** Copies a JSON value, with the secrets hidden in every string except those of its own `verbatim` fields. */
function hideSecrets<T>(value: T, rules: HidingRules = CORE_RULES, verbatim: readonly string[] = []): T {
  if (typeof value === "string") return rules.keywords.has(value) ? value : (redact(value) as T);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item: unknown) => hideSecrets(item, rules, verbatim)) as T;
  const hideField = (key: string, inner: unknown): unknown => {
    if (verbatim.includes(key)) return inner;
    const [hidden] = rules.hooks.flatMap((hook) => hook.hideInField?.(value, key) ?? []);
    return hidden ?? hideSecrets(inner, rules);
  };
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, hideField(key, inner)])) as T;
}

/** A top-level field of `data` whose schema is `id` is an identifier, and arrives unchanged. */
function preparePayload<Event extends Payload>(event: Event, type: PayloadType | undefined, rules: HidingRules): Event {
  const schema = type?.schema ?? v.unknown();
  const fields = Object.entries("entries" in schema ? Object(schema.entries) : {});
  const identifiers = fields.flatMap(([name, field]) => (field === idSchema ? name : []));
  return { ...event, data: fitToSchema(schema, hideSecrets(event.data, rules, identifiers)) };
}

export function prepareMachineEvent(event: Payload, features: SupervisorFeatures): MachineFrame {
  return { type: "feature", ...preparePayload(event, features.machineEvents.get(event.name), rulesOf(features)) };
}

/** Returns the events to send. There are several for a long answer, and for a job that uploads a file. */
export function prepareEvent(event: DriverEvent, features: SupervisorFeatures): WorkerEvent[] {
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
      const schema = features.jobs.get(output.name)?.result ?? v.unknown();
      const pieces = output.upload ? base64Pieces(output.upload) : [];
      return [
        ...pieces.map((base64, piece): WorkerEvent => ({ kind: "upload", id, piece, base64 })),
        { kind: "handled", id, result: fitToSchema(schema, hideSecrets(output.result, rulesOf(features))) },
      ];
    }
    case "feature":
    case "feature-entry":
      return [preparePayload(event, features.events.get(event.name), rulesOf(features))];
    case "asked": {
      const { question } = event;
      if (question.kind !== "feature") return [prepareCoreEvent(event)];
      return [
        { ...event, question: preparePayload(question, features.questions.get(question.name), rulesOf(features)) },
      ];
    }
    case "run-ended": {
      const { activity, ...rest } = event;
      return [fitToSchema(eventSchema, { ...hideSecrets(rest), activity: preparePreview(activity) })];
    }
    case "session-info":
      // The edge compares the project's name with the one that a command asks for.
      return [
        fitToSchema(eventSchema, { ...event, sessionInfo: hideSecrets(event.sessionInfo, CORE_RULES, ["project"]) }),
      ];
    default:
      return [prepareCoreEvent(event)];
  }
}

function prepareCoreEvent(event: WorkerEvent): WorkerEvent {
  return fitToSchema(eventSchema, hideSecrets(event, CORE_RULES, VERBATIM_IN_EVENTS));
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
export function prepareSideTaskOutput(output: string): string {
  const lines = redactUnfinished(stripVTControlCharacters(output)).trimEnd().split("\n");
  return tail(lines.slice(-SIDE_TASK_LINES_SHOWN).join("\n"), CAUSE_LIMIT);
}

export function prepareQueryResult(
  number: number,
  name: string,
  result: unknown,
  features: SupervisorFeatures,
): MachineFrame {
  const schema = features.queries.get(name)?.result ?? v.unknown();
  // A choice's value is an identifier: the edge sends it back when a person picks that choice.
  const hidden = hideSecrets(result, rulesOf(features), schema === choicesSchema ? ["value"] : []);
  return { type: "query-result", number, queryResult: fitToSchema(schema, hidden) };
}

export function prepareQueryError(number: number, error: string): MachineFrame {
  return fitToSchema<MachineFrame>(machineFrameSchema, { type: "query-error", number, error: hideSecrets(error) });
}

/** In these fields the end of the text says more than its start, so the end is kept. */
const KEEP_END = new Set<unknown>(["path", "files", "branch", "base", "remote", "output"]);

/**
 * The edge would refuse a whole frame for one text that is too long. So a long text is clipped, and a long list loses its
 * last items. This changes `value` in place, and returns it.
 */
function fitToSchema<T>(schema: v.GenericSchema, value: T): T {
  for (const { type, path = [], requirement } of v.safeParse(schema, value).issues ?? []) {
    if (type !== "max_length") continue;
    const [limit, item] = [Number(requirement), path.at(-1)];
    const tooLong = item ? item.value : value;
    // valibot reports a list after its items, so no item is written beyond the end of a list that was shortened.
    if (Array.isArray(tooLong)) tooLong.length = limit;
    else if (item && typeof tooLong === "string") {
      const field = path.findLast(({ key }) => typeof key === "string")?.key;
      const shortened = KEEP_END.has(field) ? tail(tooLong, limit) : clip(tooLong, limit);
      Reflect.set(item.input as object, item.key as PropertyKey, shortened);
    }
  }
  return value;
}
