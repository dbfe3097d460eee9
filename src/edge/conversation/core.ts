/** A Thread without I/O: each public method is one engine step. */
import type * as v from "valibot";
import type { Payload } from "../../protocol/contract.ts";
import type { ThreadFrame, WorkerFrame } from "../../protocol/frames.ts";
import type { Outcome } from "../../protocol/message-state.ts";
import { Engine, NEVER, type Platform } from "../runtime/engine.ts";
import { IdempotencyLog } from "../runtime/idempotency.ts";
import { admitCaller, type Caller, performAction, type UserAction } from "./actions.ts";
import { cleanUpIfDeleted, onPostFailure, onThreadCreated, onThreadDeleted } from "./channel.ts";
import { attach, detach, detachIfDrained, detachIfSilent, receiveFrame } from "./connection.ts";
import { refreshDialogs } from "./dialogs.ts";
import { applyChange } from "./edits.ts";
import { resumeIfDue } from "./endings.ts";
import type { ThreadHooks } from "./hooks.ts";
import { type IncomingMessage, isUnattended, type MessageChange } from "./message.ts";
import { type OtherObjects, OutgoingCalls } from "./outgoing-calls.ts";
import type { Assignment } from "./placement.ts";
import { refreshHeldNotice, refreshOfflineNotice, refreshReceipts } from "./receipts.ts";
import { isRememberedInRecord, receiveMessage } from "./receive.ts";
import { onRevoked } from "./recovery.ts";
import { sendAcceptedAnswers } from "./reply-answers.ts";
import { storeOnce } from "./retries.ts";
import { refreshProgress } from "./runs.ts";
import { submitNext } from "./submit.ts";
import { isPiIdle, loadThreadRecord, needsWorker, type ThreadContext } from "./thread.ts";
import { finishTrackedIfOver, onSlotSkipped, watchForStall } from "./tracking.ts";
import type { ActionResult, ThreadView, ViewOwner } from "./view.ts";

/** The world outside a Thread. A worker's socket is identified by its epoch. */
export interface ThreadPorts extends Platform, OtherObjects {
  sendFrame(epoch: number, frame: ThreadFrame): void;
  closeSocket(epoch: number, code: number): void;
  /** When that socket last showed life, or null if it is gone. */
  lastSeenAt(epoch: number): number | null;
  /** See `ThreadContext`. The bot's owner is always allowed. */
  accessOf(userId: string, ownerId: string | null): boolean | null;
  readonly pingAfterMs: number;
}

/** A view, with the methods that only `ThreadCore` calls. `Response` is what a person's command is answered with. */
export interface RespondingView<Response> extends ThreadView {
  readonly responseSchema: v.GenericSchema<unknown, Response>;
  respond(result: ActionResult): Response;
  /** Starts posting what the step has added. Returns the next wake-up time. */
  advance(): number;
}

/** What a Thread shows, and what features add to it. */
export interface ThreadShell<Response> {
  readonly view: RespondingView<Response>;
  readonly hooks: ThreadHooks;
}

/** What a shell may ask of its Thread. The Thread's state is loaded after the shell, so these work only inside a step. */
export interface ShellOwner extends ViewOwner {
  thread(): ThreadContext;
}

export class ThreadCore<Response, Shell extends ThreadShell<Response> = ThreadShell<Response>> {
  readonly #shell: Shell;
  readonly #engine: Engine;
  readonly #view: RespondingView<Response>;
  readonly #thread: ThreadContext;
  readonly #responses: IdempotencyLog<Response>;
  readonly #calls: OutgoingCalls;

  constructor(ports: ThreadPorts, createShell: (engine: Engine, owner: ShellOwner) => Shell) {
    const engine = new Engine(ports, () => this.#advance());
    this.#engine = engine;
    this.#shell = createShell(engine, {
      thread: () => this.#thread,
      threadId: () => this.#thread.channel.value.threadId,
      isBlocked: () => this.#thread.channel.isBlocked,
      onCreated: () => onThreadCreated(this.#thread),
      onPostFailure: (failure) => onPostFailure(this.#thread, failure),
    });
    const { view, hooks } = this.#shell;
    const record = loadThreadRecord(engine.ledger, hooks);
    this.#view = view;
    this.#thread = {
      ...record,
      get now(): number {
        return engine.now;
      },
      loadedAt: ports.now(),
      view: this.#view,
      accessOf: (userId) => ports.accessOf(userId, record.participants.value.ownerId),
      pingAfterMs: ports.pingAfterMs,
      lastSeenAt: () => ports.lastSeenAt(record.connection.epoch),
      sendFrame(frame): void {
        const { epoch } = record.connection;
        engine.afterCommit(() => ports.sendFrame(epoch, frame));
      },
      closeSocket: (epoch, code) => engine.afterCommit(() => ports.closeSocket(epoch, code)),
    };
    this.#responses = new IdempotencyLog(engine.ledger, this.#view.responseSchema);
    this.#calls = new OutgoingCalls(engine, this.#thread, ports);
  }

  /** Every message for pi comes in here, whatever its source. A repeat of its id stores nothing. */
  receiveMessage(threadId: string, message: IncomingMessage): Response {
    const store = (): ActionResult => receiveMessage(this.#thread, message);
    const respond = (result: ActionResult): Response => this.#view.respond(result);
    const reply = message.receipt.kind === "post" ? message.receipt.reply : null;
    return this.#step(threadId, () =>
      isRememberedInRecord(message)
        ? respond(store())
        : storeOnce<ActionResult, Response>(this.#responses, this.#engine.now, { message, reply, store, respond }),
    );
  }

  /** Receives a message that has a `trigger`. Its outcome is null unless the work has ended. */
  receiveTracked(threadId: string, message: IncomingMessage): { outcome: Outcome | null } {
    this.receiveMessage(threadId, message);
    if (isUnattended(message.trigger) && message.trigger.hasSkippedSlot)
      this.#step(threadId, () => onSlotSkipped(this.#thread, message.id));
    const tracked = this.#thread.tracked.get(message.id);
    return { outcome: tracked?.phase === "ended" ? tracked.outcome : null };
  }

  /** The Hub passes on one of a feature's `events`. Unlike a worker's, it can arrive more than once. */
  receiveEvent(threadId: string, event: Payload): void {
    this.#step(threadId, () => this.#thread.hooks.onEvent(event, null));
  }

  callbackEnded(threadId: string, token: string, wasAccepted: boolean): void {
    this.#step(threadId, () => this.#view.channel.onCallback(token, wasAccepted));
  }

  /** The Gateway has lost its session, and with it any edit or deletion of the messages from that id on. */
  changesMissed(threadId: string, sinceId: string): void {
    const { plainMessages, inbox } = this.#thread;
    this.#step(threadId, () => plainMessages.markForFetching(sinceId, (id) => inbox.get(id) !== undefined));
  }

  performAction(threadId: string, caller: Caller, action: UserAction): Response {
    return this.perform(threadId, caller, () => this.#view.respond(performAction(this.#thread, caller, action)));
  }

  /** Runs a person's action as one step. A repeat of the caller's id changes nothing, and gets the same response. */
  protected perform(threadId: string, caller: Caller, act: (shell: Shell) => Response): Response {
    const actIfAdmitted = (): Response => {
      const refusal = admitCaller(this.#thread, caller);
      return refusal ? this.#view.respond(refusal) : act(this.#shell);
    };
    return this.#step(threadId, () => this.#responses.once(caller.id, this.#engine.now, actIfAdmitted));
  }

  messageChanged(threadId: string, messageId: string, editedAt: number, change: MessageChange): void {
    this.#step(threadId, () => applyChange(this.#thread, messageId, editedAt, change));
  }

  /** Every step ends by bringing the Hub's index up to date, so this one has nothing else to do. */
  refreshIndex(threadId: string): void {
    this.#step(threadId, () => {});
  }

  threadDeleted(threadId: string): void {
    this.#step(threadId, () => onThreadDeleted(this.#thread));
  }

  /** `accept` is given the new socket's epoch before anything is sent on that socket. */
  attach(
    threadId: string,
    assignment: Assignment,
    accept: (epoch: number) => void,
    ownerId: string | null = null,
  ): void {
    this.#step(threadId, () => accept(attach(this.#thread, assignment, ownerId)));
  }

  /** `frame` is null if it was malformed. */
  receiveFrame(epoch: number, frame: WorkerFrame | null): void {
    this.#engine.step(() => receiveFrame(this.#thread, epoch, frame));
  }

  socketClosed(epoch: number): void {
    this.#engine.step(() => detach(this.#thread, epoch, null));
  }

  machineRevoked(machineId: string): void {
    this.#engine.step(() => {
      const { assignment, revoked } = this.#thread.assignment.value;
      // The Hub's call can arrive late, after the thread has moved to another machine.
      if (revoked === null && (assignment?.machineId ?? machineId) === machineId) onRevoked(this.#thread);
    });
  }

  /** The Hub has news of the thread's machine, which the response to a new attach request brings. */
  machineChanged(threadId: string): void {
    this.#step(threadId, () => this.#thread.attachRequest.renew());
  }

  alarm(): void {
    this.#engine.alarm();
  }

  /** A step for a call from outside. It checks for a dead socket first, so that `decide` sees the true connection. */
  #step<T>(threadId: string, decide: () => T): T {
    return this.#engine.step(() => {
      this.#thread.channel.identify(threadId);
      this.#checkSocket();
      return decide();
    });
  }

  #checkSocket(): number {
    const { connection } = this.#thread;
    return connection.isConnected ? detachIfSilent(this.#thread, this.#thread.lastSeenAt()) : NEVER;
  }

  /** Ends every step: submits the next message, updates what people see, and starts the calls that are due. */
  #advance(): number {
    const thread = this.#thread;
    const checkSocketAt = this.#checkSocket();
    sendAcceptedAnswers(thread);
    const resumeAt = resumeIfDue(thread);
    if (isPiIdle(thread)) thread.hooks.onIdle();
    finishTrackedIfOver(thread);
    const recheckAt = this.#calls.recheck(submitNext(thread));
    const noticeAt = Math.min(
      refreshReceipts(thread),
      refreshHeldNotice(thread),
      refreshOfflineNotice(thread),
      watchForStall(thread),
    );
    const refreshAt = Math.min(refreshProgress(thread), refreshDialogs(thread));
    cleanUpIfDeleted(thread);
    detachIfDrained(thread);
    const isWorkerNeeded = needsWorker(thread);
    const wakeAt = Math.min(
      // An idle thread sets no alarm. Its socket is checked at the next call instead.
      isWorkerNeeded ? checkSocketAt : NEVER,
      Math.min(resumeAt, recheckAt, noticeAt, refreshAt),
      this.#calls.requestAttach(isWorkerNeeded),
      this.#calls.subscribe(),
      thread.hooks.advance(),
      this.#calls.report(),
      this.#calls.updateIndex(),
      this.#calls.fetchMarked(),
      this.#view.advance(),
    );
    return wakeAt === NEVER ? this.#calls.eraseIfDeleted() : wakeAt;
  }
}
