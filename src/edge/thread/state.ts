/** What a Thread knows. All of it is stored, so every step can be taken as if the object had just woken. */
import type { Question, Decision } from "../../protocol/dialogs.ts";
import { type Attachment, type Origin, type ThreadFrame } from "../../protocol/frames.ts";
import type { Job } from "../../protocol/jobs.ts";
import type { StoredState } from "../../protocol/message-state.ts";
import type { Outbox } from "../outbox/outbox.ts";
import type { Obstacle, Reply } from "../outbox/post.ts";
import type { Cell, Table } from "../storage/ledger.ts";
import type { Seat } from "../hub/state.ts";
import { type SessionInfo, type Activity, START_POSITION, type Position } from "../../protocol/events.ts";

export interface Person {
  readonly id: string;
  readonly name: string;
}

/** Words that an allowed person `picked`, with Ask pi or by forwarding, or that their message is a `reply` to. */
export interface Quote {
  readonly kind: "picked" | "reply";
  readonly author: string;
  readonly text: string;
}

export interface MessageAddress {
  readonly channelId: string;
  readonly messageId: string;
}

export interface Attachments {
  readonly files: readonly Attachment[];
  /** Where fresh links can be had. A command's attachments are on no message. */
  readonly source: MessageAddress | null;
}

/** A machine, and one of its projects. Null is the one that the machine takes by default. */
export interface Target {
  readonly machineId: string;
  readonly project: string | null;
}

/** Where a message would have its thread work. A thread's first message decides. */
export interface Wish {
  /** The channel that the thread is in. */
  readonly parentId: string | null;
  readonly target?: Target | undefined;
  readonly worktree?: boolean | undefined;
  readonly origin?: Origin | undefined;
}

/** Who is acting. */
export interface Caller {
  /** The interaction's. */
  readonly id: string;
  readonly person: Person;
  readonly isOwner: boolean;
}

/** A message as it was sent. A `wake` is the Thread's own, and has no receipt. */
export interface Letter {
  readonly id: string;
  readonly kind: "prompt" | "queued" | "wake";
  readonly author: Person;
  readonly text: string;
  readonly quote?: Quote | undefined;
  readonly attached?: Attachments | undefined;
  /** For a job, the text only shows what was asked for. */
  readonly job?: Job | undefined;
  /** It came by `/run`. */
  readonly isInvocation?: boolean | undefined;
  readonly wish?: Wish | undefined;
  /** For a plain message, whose id is the letter's and whose receipt is a reaction: the channel that it is in. */
  readonly plainIn?: string | undefined;
}

/** What its author did to a plain message. */
export type Change =
  { readonly kind: "edit"; readonly text: string; readonly files: readonly Attachment[] } | { readonly kind: "delete" };

/** A row of the inbox. It stays while it is unread or its author can still send it again. */
export interface Message extends Letter {
  readonly seq: number;
  /** For a plain message that was fetched late, `storedAt` is when it was written. */
  readonly storedAt: number;
  readonly cameAt: number;
  /** It was submitted before, to a driver that is gone. */
  readonly isRetry: boolean;
  /** Tells pi who wrote it, once several people have spoken. */
  readonly byline?: string | undefined;
  /** When it was last fetched from Discord. */
  readonly fetchedAt?: number;
  /** Made while it was submitted. It counts if the worker gives the message back unread. */
  readonly change?: Change | undefined;
  readonly state: StoredState;
}

/** A first message, for a thread that does not exist yet. */
export interface Opening {
  readonly letter: Letter;
  readonly channelId: string;
  /** The link to the new thread goes in the answer to the command, or in the thread that it was forked from. */
  readonly reply: Reply | null;
  readonly forkedFrom?: string;
  /** Its channel is a forum, so its starter made the thread too. */
  readonly isPost?: boolean;
}

/** A question that the worker has open. */
export interface Dialog {
  /** Unlike the driver's `number`, it is never used again, so an old button cannot answer a newer question. */
  readonly id: string;
  readonly number: number;
  readonly question: Question;
  readonly ping: string | null;
  readonly page: number;
  /** The machine's name, while it is out of touch. */
  readonly away: string | null;
  readonly answer: { readonly decision: Decision; readonly by: string } | null;
}

export interface Run {
  readonly id: number;
  readonly startedAt: number;
  readonly hasRead: boolean;
  /** Sums up what the stored progress message says, apart from the previews. */
  readonly look: string;
}

/**
 * `interrupt` ends the run like `stop`, and submits the unread messages again instead of handing them back.
 * `recall` does that without ending the run.
 */
export type StopKind = "recall" | "interrupt" | "stop" | "clear";

/** The Discord thread itself. */
export type Place =
  | { readonly kind: "opening"; readonly channelId: string; readonly reply: Reply | null }
  | { readonly kind: "open" }
  | { readonly kind: "cut-off"; readonly obstacle: Obstacle };

export interface Head {
  readonly threadId: string;
  readonly place: Place;
  /** The message that the Hub handed over, which it may do more than once. */
  readonly openedBy: string | null;
  /** Who is told by DM when the thread cannot be reached. */
  readonly lastAuthorId: string | null;
  /** The one person who has spoken in this session, or "several". */
  readonly speakers: Person | "several" | null;
  /** Who set pi going, and when. It lasts through wakings and queued messages, to the ping at the end. */
  readonly task: { readonly authorId: string; readonly since: number } | null;
  /** The Gateway passes on this thread's plain messages after `since`, once it is `told`. */
  readonly listening: { readonly since: string; readonly told: boolean } | null;
  /** Plain messages up to this id have left the `heard` table. */
  readonly heardFloor: string;
  readonly lastPlainAt: number;
  /** The key of the live post that says which machine plain messages wait for. */
  readonly awayNotice: string | null;
  /** The thread has been told that the bot may not react. */
  readonly hasToldOfReactions: boolean;
  /** What the first message asked for, and who sent it. */
  readonly wish: (Wish & { readonly title: string; readonly authorId: string }) | null;
  /** Where the Hub has put the thread. */
  readonly seat: Seat | null;
  /** `adrift` once it was cleared after that, so that it may go to another machine. */
  readonly revoked: "revoked" | "adrift" | null;
  /** The worker's latest word on the session. */
  readonly sessionInfo: SessionInfo | null;
  /** The session is open in pi's terminal. */
  readonly isLent: boolean;
  /** The pieces of a job's file that have come ahead of its report. */
  readonly upload: { readonly key: string; readonly pieces: number } | null;
  readonly lastDialog: number;
  /** The worker's attachment. It is `ready` once it has sent every event that it holds. */
  readonly link: {
    readonly epoch: number;
    readonly phase: "away" | "joining" | "ready";
    readonly since: number;
    /** The worker is shutting down. */
    readonly isLeaving?: true;
  };
  /** Whether the Hub should have our machine attach to us, and whether the Hub has stored that. */
  readonly want: { readonly wanted: boolean; readonly version: number; readonly told: boolean };
  /** The last event taken from the worker, and the last fact taken from the session's file. */
  readonly stream: string | null;
  readonly cursor: number;
  readonly position: Position;
  /** When the last event came. */
  readonly eventAt: number;
  /** Names the session's file. `/clear` takes the next number from the clock, so that it is never an old file's. */
  readonly session: number;
  /** Counters for messages, runs, and orders to the worker. */
  readonly messages: number;
  readonly runs: number;
  readonly orders: number;
  readonly run: Run | null;
  readonly compacting: boolean;
  /** Nothing is submitted until the worker has answered this. */
  readonly stop: { readonly requestNumber: number; readonly kind: StopKind } | null;
  /** Times in a row that the worker vanished with work in hand. */
  readonly crashes: number;
}

export const NEW_HEAD: Head = {
  threadId: "",
  place: { kind: "open" },
  openedBy: null,
  lastAuthorId: null,
  speakers: null,
  task: null,
  listening: null,
  heardFloor: "0",
  lastPlainAt: 0,
  awayNotice: null,
  hasToldOfReactions: false,
  wish: null,
  seat: null,
  revoked: null,
  sessionInfo: null,
  isLent: false,
  upload: null,
  lastDialog: 0,
  link: { epoch: 0, phase: "away", since: 0 },
  want: { wanted: false, version: 0, told: true },
  stream: null,
  cursor: 0,
  position: START_POSITION,
  eventAt: 0,
  session: 0,
  messages: 0,
  runs: 0,
  orders: 0,
  run: null,
  compacting: false,
  stop: null,
  crashes: 0,
};

export function machineOf({ seat }: Head): string | null {
  return seat?.machine ?? null;
}

/** What a decision may read, write and ask for. Frames leave, and sockets close, after the step is stored. */
export interface ThreadState {
  readonly now: number;
  readonly head: Cell<Head>;
  readonly inbox: Table<Message>;
  /** The latest plain messages, with the time of the last edit that was seen of each. */
  readonly heard: Table<{
    readonly id: string;
    readonly editedAt: number;
    readonly authorId: string;
    readonly wasRead: boolean;
  }>;
  readonly dialogs: Table<Dialog>;
  /** Forks that the Hub has yet to store. */
  readonly forks: Table<Opening>;
  readonly outbox: Outbox;
  readonly pingAfterMs: number;
  /** The latest preview. It alone is not stored. */
  activity: Activity;
  send(frame: ThreadFrame): void;
  close(epoch: number, code: number): void;
}
