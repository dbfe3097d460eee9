/** What a Thread knows. All of it is stored, so every step can be taken as if the object had just woken. */
import { BEGINNING, type Position, type ThreadFrame } from "../../protocol/frames.ts";
import type { MessageState } from "../../protocol/message-state.ts";
import type { Outbox } from "../outbox/outbox.ts";
import type { Obstacle, Reply } from "../outbox/post.ts";
import type { Cell, Table } from "../storage/ledger.ts";

export interface Person {
  readonly id: string;
  readonly name: string;
}

/** Someone's words that an allowed person picked with Ask pi. */
export interface Quote {
  readonly author: string;
  readonly text: string;
}

/** A message as it was sent. A `wake` is the Thread's own, after a crash, and has no receipt. */
export interface Letter {
  readonly id: string;
  readonly kind: "prompt" | "queued" | "wake";
  readonly author: Person;
  readonly text: string;
  readonly quote?: Quote | undefined;
}

/** A row of the inbox. It stays while it is unread or its author can still send it again. */
export interface Message extends Letter {
  readonly seq: number;
  readonly storedAt: number;
  /** It was submitted before, to a driver that is gone. */
  readonly again: boolean;
  readonly state: MessageState;
}

export interface Run {
  readonly id: number;
  readonly startedAt: number;
  readonly hasRead: boolean;
}

/** `interrupt` ends the run like `stop`, and submits the unread messages again instead of handing them back. */
export type StopKind = "interrupt" | "stop" | "clear";

/** The Discord thread itself. */
export type Place =
  | { readonly kind: "opening"; readonly channelId: string; readonly reply: Reply }
  | { readonly kind: "open" }
  | { readonly kind: "cut-off"; readonly obstacle: Obstacle };

export interface Head {
  readonly threadId: string;
  readonly place: Place;
  /** The message that the Hub handed over, which it may do more than once. */
  readonly openedBy: string | null;
  /** Who is told by DM when the thread cannot be reached. */
  readonly lastAuthorId: string | null;
  readonly machine: string | null;
  /** The worker's attachment. It is `ready` once it has sent every event that it holds. */
  readonly link: { readonly epoch: number; readonly phase: "away" | "joining" | "ready"; readonly since: number };
  /** Whether the Hub should have our machine attach to us, and whether the Hub has stored that. */
  readonly want: { readonly wanted: boolean; readonly version: number; readonly told: boolean };
  /** The last event taken from the worker, and the last fact taken from the session's file. */
  readonly stream: string | null;
  readonly cursor: number;
  readonly position: Position;
  /** Names the session's file. `/clear` takes the next number from the clock, so that it is never an old file's. */
  readonly session: number;
  /** Counters for messages, runs, and orders to the worker. */
  readonly messages: number;
  readonly runs: number;
  readonly orders: number;
  readonly run: Run | null;
  readonly compacting: boolean;
  /** Nothing is submitted until the worker has answered this. */
  readonly stop: { readonly order: number; readonly kind: StopKind } | null;
  /** Times in a row that the worker vanished with work in hand. */
  readonly crashes: number;
}

export const NEW_HEAD: Head = {
  threadId: "",
  place: { kind: "open" },
  openedBy: null,
  lastAuthorId: null,
  machine: null,
  link: { epoch: 0, phase: "away", since: 0 },
  want: { wanted: false, version: 0, told: true },
  stream: null,
  cursor: 0,
  position: BEGINNING,
  session: 0,
  messages: 0,
  runs: 0,
  orders: 0,
  run: null,
  compacting: false,
  stop: null,
  crashes: 0,
};

/** What a decision may read, write and ask for. Frames leave, and sockets close, after the step is stored. */
export interface ThreadState {
  readonly now: number;
  readonly head: Cell<Head>;
  readonly inbox: Table<Message>;
  readonly outbox: Outbox;
  send(frame: ThreadFrame): void;
  close(epoch: number, code: number): void;
}
