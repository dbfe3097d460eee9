/** How a machine joins an edge: `POST /machines`, with its token as the bearer. */
import * as v from "valibot";
import { NAME_LIMIT, numericId } from "./fields.ts";

export const SHORTEST_JOIN_CODE = 16;

/** The machine makes its own token and saves it first, so a join whose answer was lost can be repeated. */
export const machineTokenSchema = v.pipe(v.string(), v.regex(/^[\w-]{43}$/));

export const PROJECTS_LIMIT = 200;
export const THREADS_LIMIT = 1_000;

const name = v.pipe(v.string(), v.minLength(1), v.maxLength(NAME_LIMIT));

export const joinRequestSchema = v.object({
  name,
  code: v.optional(v.pipe(v.string(), v.maxLength(256))),
  /** The first project is the default. */
  projects: v.pipe(v.array(name), v.maxLength(PROJECTS_LIMIT)),
  /** Unless it is empty, only these of the allowed people may use this machine. */
  users: v.array(numericId),
  /** The projects that have a sandbox or approvals. */
  guardedProjects: v.optional(v.pipe(v.array(name), v.maxLength(PROJECTS_LIMIT))),
  timeZone: v.optional(v.pipe(v.string(), v.maxLength(100))),
  /** The threads that the machine has worked for, by which an edge that has lost its data recognises them again. */
  threads: v.optional(v.pipe(v.array(numericId), v.maxLength(THREADS_LIMIT))),
});
export type JoinRequest = v.InferOutput<typeof joinRequestSchema>;

export const joinResponseSchema = v.union([
  // `missing` says what the bot cannot do as it is set up, and how to fix that.
  v.object({ application: v.object({ id: v.string(), name: v.string() }), missing: v.nullable(v.string()) }),
  v.object({ error: v.string() }),
]);
export type JoinResponse = v.InferOutput<typeof joinResponseSchema>;
