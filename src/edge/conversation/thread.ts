/** What every decision in this folder takes. All of its state is stored, so an object can be reloaded between steps. */
import type { ThreadFrame } from "../../protocol/frames.ts";
import type { Ledger } from "../runtime/ledger.ts";
import type { ThreadHooks } from "./hooks.ts";
import type { InboxMessage } from "./message.ts";
import { AssignmentState, AttachRequestState } from "./state/assignment.ts";
import { ChannelState, ParticipantsState } from "./state/channel.ts";
import { ConnectionState, RequestsState } from "./state/connection.ts";
import { DialogsState } from "./state/dialogs.ts";
import { InboxState } from "./state/inbox.ts";
import { PlainMessagesState } from "./state/plain-messages.ts";
import { RunsState, SessionState } from "./state/session.ts";
import { TrackedState } from "./state/tracked.ts";
import type { ThreadView } from "./view.ts";

export interface ThreadRecord {
  readonly channel: ChannelState;
  readonly participants: ParticipantsState;
  readonly assignment: AssignmentState;
  readonly attachRequest: AttachRequestState;
  readonly connection: ConnectionState;
  readonly requests: RequestsState;
  readonly session: SessionState;
  readonly runs: RunsState;
  readonly inbox: InboxState;
  readonly plainMessages: PlainMessagesState;
  readonly dialogs: DialogsState;
  readonly hooks: ThreadHooks;
  readonly tracked: TrackedState;
}

export function loadThreadRecord(ledger: Ledger, hooks: ThreadHooks): ThreadRecord {
  return {
    channel: new ChannelState(ledger),
    participants: new ParticipantsState(ledger),
    assignment: new AssignmentState(ledger),
    attachRequest: new AttachRequestState(ledger),
    connection: new ConnectionState(ledger),
    requests: new RequestsState(ledger),
    session: new SessionState(ledger),
    runs: new RunsState(ledger),
    inbox: new InboxState(ledger, hooks.jobs),
    plainMessages: new PlainMessagesState(ledger),
    dialogs: new DialogsState(ledger),
    hooks,
    tracked: new TrackedState(ledger),
  };
}

export interface ThreadContext extends ThreadRecord {
  readonly now: number;
  /** When the Durable Object was last loaded into memory. */
  readonly loadedAt: number;
  readonly view: ThreadView;
  /** Whether the current settings allow this person. It is null if that depends on their roles. */
  accessOf(userId: string): boolean | null;
  /** A task that took at least this long ends with a mention of its author. */
  readonly pingAfterMs: number;
  /** When the worker's current socket last showed life. It is null if there is no socket. */
  lastSeenAt(): number | null;
  /** These two take effect after the step's rows are stored. */
  sendFrame(frame: ThreadFrame): void;
  closeSocket(epoch: number, code: number): void;
}

/** The worker has something of this thread's that has yet to end. */
export function isWorkerBusy({ runs, session, requests, dialogs, inbox }: ThreadRecord): boolean {
  return (
    runs.current !== null ||
    session.value.compacting ||
    requests.pendingStop !== null ||
    dialogs.hasOpen ||
    inbox.inState("submitted").length > 0
  );
}

/** The bot's owner, unless the thread's machine does not admit them, in which case they could decide nothing here. */
export function admittedOwnerId({ participants, assignment }: ThreadRecord): string | null {
  const { ownerId } = participants.value;
  return ownerId !== null && assignment.admits(ownerId) ? ownerId : null;
}

/** Side tasks may still be running. */
export function isPiIdle({ runs, requests, inbox }: ThreadRecord): boolean {
  return !runs.current && runs.value.pausedUntil === null && !requests.pendingStop && inbox.unread().length === 0;
}

export function hasWork(thread: ThreadRecord): boolean {
  return isWorkerBusy(thread) || thread.inbox.pending().length > 0;
}

/** A paused thread needs no worker, unless a job waits that can run meanwhile. */
export function needsWorker(thread: ThreadRecord): boolean {
  return isWorkerBusy(thread) || thread.inbox.pending().some((message) => !isPausedFor(thread, message));
}

/** During a pause, only jobs go ahead, and only those that do not call the model. */
export function isPausedFor({ runs, hooks }: ThreadRecord, { job }: InboxMessage): boolean {
  return runs.value.pausedUntil !== null && (!job || hooks.jobs.get(job.kind)?.callsModel === true);
}
