/** What the Hub stores, and what it is asked. */

import type { Attachments, Quote } from "../thread/state.ts";

/** The message that Ask pi was used on. */
export interface Picked {
  readonly quote: Quote;
  readonly attached: Attachments | undefined;
}

export interface Machine {
  /** The SHA-256 of its token. */
  readonly id: string;
  readonly name: string;
  readonly connectedAt: number;
}

export interface MachineStatus {
  readonly name: string;
  readonly connected: boolean;
}

/** A Thread's wish to have its machine attach. The highest version is the current one. */
export interface Want {
  readonly threadId: string;
  readonly wanted: boolean;
  /** It is attached now, and only asks to be remembered. */
  readonly isAttached: boolean;
  readonly version: number;
}

export interface WantAnswer {
  /** Null until some machine has joined. */
  readonly machine: string | null;
}
