/** What the Hub stores, and what it is asked. */
import type { Attachments, Quote, Target } from "../thread/state.ts";

/** The message that Ask pi was used on. */
export interface Picked {
  readonly quote: Quote;
  readonly attached: Attachments | undefined;
}

/** What a machine says of itself at each start. */
export interface Profile {
  readonly name: string;
  readonly projects: readonly string[];
  /** If there are any, only these may drive it. */
  readonly users: readonly string[];
}

export interface Machine extends Profile {
  /** The SHA-256 of its token. */
  readonly id: string;
  readonly connectedAt: number;
}

export interface MachineStatus extends Machine {
  readonly connected: boolean;
}

export function admits({ users }: Pick<Profile, "users">, userId: string): boolean {
  return users.length === 0 || users.includes(userId);
}

/** What decides where a new thread goes. */
export interface SeatRequest {
  readonly authorId: string;
  /** The channel whose default counts. */
  readonly parentId: string | null;
  readonly target: Target | null;
}

/** A Thread's wish to have its machine attach. The highest version is the current one. */
export interface Want {
  readonly threadId: string;
  readonly wanted: boolean;
  /** It is attached now, and only asks to be remembered. */
  readonly isAttached: boolean;
  readonly version: number;
  readonly request: SeatRequest;
  /** It was cleared after its machine was revoked, and may go to another. */
  readonly isAdrift: boolean;
}

/** Where a thread works. */
export interface Seat extends Target {
  readonly machine: string;
  readonly users: readonly string[];
}

export interface WantAnswer {
  /** Null until some machine has joined. */
  readonly seat: Seat | "revoked" | null;
}
