/** The calls that a Thread makes to the Hub, the Gateway and the chat. Each is repeated until it succeeds. */
import { type Callback, RetryingCall, RetryingCalls } from "../runtime/calls.ts";
import { type Engine, NEVER } from "../runtime/engine.ts";
import { onFetched, onRechecked } from "./edits.ts";
import type { InboxMessage } from "./message.ts";
import type { Rechecked, RecheckRequest } from "./next-submission.ts";
import type { AttachRequest, AttachResponse } from "./placement.ts";
import { onRevoked } from "./recovery.ts";
import type { OutcomeReport } from "./state/tracked.ts";
import { summaryOf, type ThreadSummary } from "./summary.ts";
import { hasWork, type ThreadContext } from "./thread.ts";

/** After this many failed lookups, the Thread does without the result, unless that says whether someone is allowed. */
const LOOKUP_ATTEMPTS = { beforeSubmitting: 3, afterLostEvents: 10 } as const;

/** A new thread's first summary goes with its attach request, which saves the Hub a request and a row. */
export type AttachCall = AttachRequest & { readonly summary?: ThreadSummary | null };
/** `indexed` is the summary that the Hub has added to its index, if it has. */
export type AttachResult = AttachResponse & { readonly indexed?: ThreadSummary };

export interface OtherObjects {
  recheck(request: RecheckRequest, done: Callback<Rechecked>): void;
  requestAttach(request: AttachCall, done: Callback<AttachResult>): void;
  report(report: OutcomeReport, done: Callback<unknown>): void;
  /** `activeAt` is when the thread last had an event. */
  updateIndex(summary: ThreadSummary, activeAt: number, done: Callback<unknown>): void;
  /** Has the Hub forget a deleted thread. */
  forget(threadId: string, done: Callback<unknown>): void;
  /** Deletes all of this Thread's storage, and closes its sockets. */
  erase(): void;
  /** Asks the Gateway to forward the thread's plain messages. It is null if the Gateway is turned off. */
  readonly subscribe: ((threadId: string, since: string, done: Callback<unknown>) => void) | null;
}

/** Each method starts its call if one is needed, and returns the next wake-up time. */
export class OutgoingCalls {
  readonly #engine: Engine;
  readonly #thread: ThreadContext;
  readonly #objects: OtherObjects;
  readonly #calls: Readonly<Record<"attach" | "subscribe" | "recheck" | "fetch" | "index" | "forget", RetryingCall>>;
  readonly #reportCalls: RetryingCalls;
  #isFirstStep = true;
  #isForgotten = false;
  /** The summary that the Hub has, as JSON. Storing it would cost a row, so a Thread that was reloaded sends it again. */
  #indexed = "";

  constructor(engine: Engine, thread: ThreadContext, objects: OtherObjects) {
    const call = (): RetryingCall => new RetryingCall(engine);
    this.#engine = engine;
    this.#thread = thread;
    this.#objects = objects;
    this.#calls = { attach: call(), subscribe: call(), recheck: call(), fetch: call(), index: call(), forget: call() };
    this.#reportCalls = new RetryingCalls(engine);
  }

  /** The request stays in force while a worker is attached, so that a restarted worker attaches again at once. */
  requestAttach(needsWorker: boolean): number {
    const thread = this.#thread;
    const { assignment, attachRequest } = thread;
    const isAttached = thread.connection.isConnected;
    // If either object was restored from a backup, the Hub may lack a request that it once confirmed.
    if (this.#isFirstStep && needsWorker && !isAttached) attachRequest.renew(true);
    this.#isFirstStep = false;
    attachRequest.setWanted(needsWorker || isAttached);
    const { wanted, version, isConfirmed } = attachRequest.value.attachRequest;
    if (isConfirmed) return NEVER;
    const { authorId = "", parentId = null, target = null } = assignment.value.placement ?? {};
    const own = assignment.value.assignment;
    const request: AttachCall = {
      threadId: thread.channel.value.threadId,
      wanted,
      isAttached,
      version,
      placement: { authorId, parentId, target },
      isReassignable: wanted && assignment.value.revoked === "reassignable",
      ...(own?.movedAt !== undefined && { moved: own }),
      ...(!own && !thread.session.value.sessionInfo && !this.#calls.index.isInFlight && { summary: summaryOf(thread) }),
    };
    return this.#calls.attach.run<AttachResult>(
      (done) => this.#objects.requestAttach(request, done),
      (response) => {
        // If a restart loses these changes, the request is repeated and gets the same response.
        const { ledger } = this.#engine;
        if (response.newerVersion === undefined) ledger.deferrable(() => attachRequest.confirm(version));
        else attachRequest.confirm(version, response.newerVersion);
        if (response.indexed) this.#indexed = JSON.stringify(response.indexed);
        // If the thread was cleared or moved during the call, the response is about the machine that it has just left.
        if (assignment.isOutdated(request.moved ?? {})) return;
        if (assignment.value.revoked === "reassignable" && !request.isReassignable) return;
        const { assignment: given, refusedProtocol } = response;
        if (given === "revoked") onRevoked(thread);
        else if (given) ledger.deferrable(() => assignment.assign(given, refusedProtocol));
      },
    );
  }

  subscribe(): number {
    const { plainMessages, channel } = this.#thread;
    const { subscription } = plainMessages.value;
    const { subscribe } = this.#objects;
    if (!subscription || subscription.isConfirmed) return NEVER;
    // If the Gateway is turned on later, it must not forward what people wrote while it was off.
    if (!subscribe) plainMessages.cancelSubscription();
    if (!subscribe || !channel.isOpen) return NEVER;
    return this.#calls.subscribe.run(
      (done) => subscribe(channel.value.threadId, subscription.since, done),
      () => plainMessages.confirmSubscription(subscription.since),
    );
  }

  updateIndex(): number {
    const thread = this.#thread;
    const summary = summaryOf(thread);
    const json = JSON.stringify(summary);
    // The Hub's response to an attach request changes the summary again.
    if (!summary || json === this.#indexed || !thread.attachRequest.value.attachRequest.isConfirmed) return NEVER;
    return this.#calls.index.run(
      (done) => this.#objects.updateIndex(summary, thread.connection.value.eventAt || thread.now, done),
      () => (this.#indexed = json),
    );
  }

  /** Call this only when the Thread has nothing else to wait for. A deleted thread is then erased, at the Hub first. */
  eraseIfDeleted(): number {
    const thread = this.#thread;
    const isDone = (): boolean => thread.channel.isGone && !hasWork(thread);
    // A Discord call's result is handled in another engine step, which needs the storage.
    if (!isDone() || thread.view.channel.hasCallInFlight) return NEVER;
    if (this.#isForgotten) {
      this.#engine.afterCommit(() => this.#objects.erase());
      return NEVER;
    }
    return this.#calls.forget.run(
      (done) => this.#objects.forget(thread.channel.value.threadId, done),
      () => {
        this.#isForgotten = isDone();
        // Someone has created a thread with the same id during the call, so the Hub must assign it again.
        if (!this.#isForgotten) thread.attachRequest.renew(true);
      },
    );
  }

  report(): number {
    const { reports } = this.#thread.tracked;
    return this.#reportCalls.runEach(new Map(reports.all().map((each) => [each.id, each])), (call, report) =>
      call.run(
        (done) => this.#objects.report(report, done),
        () => reports.delete(report.id),
      ),
    );
  }

  recheck(next: { readonly message: InboxMessage; readonly request: RecheckRequest } | null): number {
    if (!next) return NEVER;
    const { message, request } = next;
    const call = this.#calls.recheck;
    if (call.failures > 0 && !message.isLookupFailing) this.#thread.inbox.lookup.markFailing(message.id);
    const isLast = request.authorId === null && call.failures + 1 >= LOOKUP_ATTEMPTS.beforeSubmitting;
    return call.run<Rechecked>(
      (done) => this.#lookUp(request, isLast, done),
      (result) => onRechecked(this.#thread, message.id, result),
    );
  }

  /** Fetches the plain messages whose changes the Gateway may have missed, one at a time. */
  fetchMarked(): number {
    const { plainMessages, channel } = this.#thread;
    const marked = plainMessages.value.toFetch;
    const [messageId] = marked;
    if (messageId === undefined) return NEVER;
    const address = { channelId: plainMessages.get(messageId)?.channelId ?? "", messageId };
    const call = this.#calls.fetch;
    const isLast = call.failures + 1 >= LOOKUP_ATTEMPTS.afterLostEvents;
    const request = { address: address.channelId && !channel.isGone ? address : null, authorId: null, starterOf: null };
    return call.run<Rechecked>(
      (done) => this.#lookUp(request, isLast, done),
      ({ fetched }) => {
        // If it was marked again meanwhile, this result may be from before the change.
        if (plainMessages.value.toFetch === marked) plainMessages.markFetched(messageId);
        onFetched(this.#thread, messageId, fetched);
      },
    );
  }

  #lookUp(request: RecheckRequest, isLastAttempt: boolean, done: Callback<Rechecked>): void {
    const without = isLastAttempt ? ({ fetched: { kind: "unavailable" }, isAllowed: true } as const) : null;
    this.#objects.recheck(request, (result) => done(result ?? without));
  }
}
