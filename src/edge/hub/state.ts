/** What the Hub stores, and what it is asked. */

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
  readonly version: number;
}

export interface WantAnswer {
  /** Null until some machine has joined. */
  readonly machine: string | null;
}
