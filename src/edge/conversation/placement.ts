/** Where a thread works. Its first message asks for a placement, and the Hub answers with an assignment. */
import * as v from "valibot";
import { originSchema } from "../../protocol/frames.ts";

/** A machine and one of its projects. A null project is the machine's default. */
export const targetSchema = v.object({ machineId: v.string(), project: v.nullable(v.string()) });
export type Target = v.InferOutput<typeof targetSchema>;

/** Where a message asks its thread to work. Only a thread's first message decides that. */
export const placementSchema = v.object({
  /** The channel that the thread is in, or null for a DM. */
  parentId: v.nullable(v.string()),
  target: v.optional(targetSchema),
  worktree: v.optional(v.boolean()),
  /** Without `worktree`, the thread gets a worktree only if a setting asks for that. */
  defaultsToProjectFolder: v.optional(v.boolean()),
  origin: v.optional(originSchema),
});
export type Placement = v.InferOutput<typeof placementSchema>;

/** What the Hub needs to know to choose a machine and a project for a new thread. */
export interface PlacementRequest {
  readonly authorId: string;
  /** The channel whose default project applies. */
  readonly parentId: string | null;
  readonly target: Target | null;
}

/** The machine and project that the Hub has given a thread. */
export const assignmentSchema = v.object({
  ...targetSchema.entries,
  /** The machine's name. */
  machine: v.string(),
  /** Unless it is empty, only these people may use the machine. */
  users: v.array(v.string()),
  /** The thread's channel is not pinned to a project, and the thread's author could have used another. */
  hasAlternatives: v.optional(v.boolean()),
  /** Set once the thread has changed machines. Of two assignments, the one with the higher value holds. */
  movedAt: v.optional(v.number()),
});
export type Assignment = v.InferOutput<typeof assignmentSchema>;

export function admits({ users }: Pick<Assignment, "users">, userId: string): boolean {
  return users.length === 0 || users.includes(userId);
}

/** A Thread tells the Hub whether it needs its machine's worker to attach, that is, to open a socket to it. */
export interface AttachRequest {
  readonly threadId: string;
  readonly wanted: boolean;
  /** The worker is attached already, so the Hub only has to remember the thread. */
  readonly isAttached: boolean;
  /** Calls can overtake each other. The Hub keeps the request with the highest version. */
  readonly version: number;
  readonly placement: PlacementRequest;
  /** The thread was cleared after its machine was revoked, so it may be assigned to another. */
  readonly isReassignable: boolean;
  /** The Thread's own assignment, if it has changed machines. The Thread decides that, and the Hub follows. */
  readonly moved?: Assignment | undefined;
}

export interface AttachResponse {
  /** Null until some machine has joined. */
  readonly assignment: Assignment | "revoked" | null;
  /** Set if the Hub has a request with a higher version, and has therefore ignored this one. */
  readonly newerVersion?: number;
  /** Set if the thread wants a worker that the edge refuses. It is that worker's protocol version. */
  readonly refusedProtocol?: number | undefined;
}
