/**
 * People update a deployed edge and each machine on different days, so each end announces what it can receive, and
 * nothing is sent to a peer that did not announce it. A build's list is derived from its schemas, so adding a job, a
 * query, an event, a question or a frame type announces it with no further step. These names are on the wire, so
 * renaming one in the code withdraws the capability.
 */
import { tagsOf } from "./codec.ts";
import { HUB_FRAME_TYPES } from "./control.ts";
import { questionSchema } from "./dialogs.ts";
import { EVENT_KINDS } from "./events.ts";
import { THREAD_FRAME_TYPES, WORKER_FRAME_TYPES } from "./frames.ts";
import { JOB_NAMES } from "./jobs.ts";
import { QUERY_NAMES } from "./queries.ts";

type Category = "job" | "query" | "event" | "question" | "frame" | "control" | "option";
export type Capability = `${Category}:${string}`;

/** What a peer announced. It is undefined for the first release, which announces nothing. */
export type Announced = readonly string[] | undefined;

function each(category: Category, names: readonly string[]): Capability[] {
  return names.map((name) => `${category}:${name}` as const);
}

/** The fields of a `submit` frame that an older worker would ignore, although the message depends on them. */
export const SUBMIT_OPTIONS = ["model", "base", "budget"] as const;

export const WORKER_CAPABILITIES = [
  ...each("job", JOB_NAMES),
  ...each("query", QUERY_NAMES),
  ...each("frame", THREAD_FRAME_TYPES),
  ...each("control", HUB_FRAME_TYPES),
  ...each("option", SUBMIT_OPTIONS),
];

export const EDGE_CAPABILITIES = [
  ...each("event", EVENT_KINDS),
  ...each("question", tagsOf(questionSchema)),
  ...each("frame", WORKER_FRAME_TYPES),
];

/** What the edge and the worker of the first release can receive. Never add to this list. */
const FIRST_RELEASE: readonly string[] = [
  ...each("job", "model thinking cap compact export fork open diff commit push merge".split(" ")),
  ...each("query", "models thinking commands messages sessions".split(" ")),
  ...each("event", "warning notice session-info folder-shared read answer file recovered taken handled".split(" ")),
  ...each("event", "failed upload asked closed handoff run-started run-ended compacting stopped".split(" ")),
  ...each("question", "confirm select input approval cap trust".split(" ")),
  ...each("frame", "welcome decision ack submit stop events ready draining preview".split(" ")),
  ...each("control", "attach query".split(" ")),
];

export function supports(announced: Announced, capability: Capability): boolean {
  return (announced ?? FIRST_RELEASE).includes(capability);
}

/** The cause of a failure, for a job or a query that the machine's worker does not know. */
export function updateWorkerCause(machine: string | undefined): string {
  return `this needs a newer worker: update tiller on ${machine ?? "this thread's machine"}.`;
}

export const UPDATE_EDGE_WARNING =
  "The worker sent something that this edge is too old to show: update the edge, with `tiller deploy` from the newer pi-tiller.";
