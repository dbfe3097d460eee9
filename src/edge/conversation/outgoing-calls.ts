/** The calls that a Thread makes to the Hub, the Gateway and the chat. Each is repeated until it succeeds. */
import { type Engine, NEVER } from "../runtime/engine.ts";
import { type Callback, RetryingCall } from "../runtime/retrying-call.ts";
import { onRefetched } from "./edits.ts";
import type { InboxMessage, Opening } from "./message.ts";
import type { AttachRequest, AttachResponse } from "./placement.ts";
import { addressOf } from "./refetch.ts";
import { onRevoked } from "./revocation.ts";
import type { ThreadContext } from "./thread.ts";
import type { FetchedMessage } from "./view.ts";

export interface OtherObjects {
  requestAttach(request: AttachRequest, done: Callback<AttachResponse>): void;
  openThread(opening: Opening, done: Callback<unknown>): void;
  /** Asks the Gateway to forward the thread's plain messages. It is null if the Gateway is turned off. */
  readonly subscribe: ((threadId: string, since: string, done: Callback<unknown>) => void) | null;
}

/** Each method starts its call if one is needed, and returns the next wake-up time. */
export class OutgoingCalls {
  readonly #thread: ThreadContext;
  readonly #objects: OtherObjects;
  readonly #calls: Readonly<Record<"attach" | "subscribe" | "fork" | "refetch", RetryingCall>>;

  constructor(engine: Engine, thread: ThreadContext, objects: OtherObjects) {
    const call = (): RetryingCall => new RetryingCall(engine);
    this.#thread = thread;
    this.#objects = objects;
    this.#calls = { attach: call(), subscribe: call(), fork: call(), refetch: call() };
  }

  /** The request stays in force while a worker is attached, so that a restarted worker attaches again at once. */
  requestAttach(hasWork: boolean): number {
    const thread = this.#thread;
    const { assignment, attachRequest } = thread;
    const isAttached = thread.connection.isConnected;
    attachRequest.setWanted(hasWork || isAttached);
    const { wanted, version, isConfirmed } = attachRequest.value.attachRequest;
    if (isConfirmed) return NEVER;
    const { authorId = "", parentId = null, target = null } = assignment.value.placement ?? {};
    const request: AttachRequest = {
      threadId: thread.channel.value.threadId,
      wanted,
      isAttached,
      version,
      placement: { authorId, parentId, target },
      isReassignable: wanted && assignment.value.revoked === "reassignable",
    };
    return this.#calls.attach.run<AttachResponse>(
      (done) => this.#objects.requestAttach(request, done),
      (response) => {
        attachRequest.confirm(version);
        // If the thread was cleared during the call, the response is about the machine that it has just left.
        if (assignment.value.revoked === "reassignable" && !request.isReassignable) return;
        if (response.assignment === "revoked") onRevoked(thread);
        else if (response.assignment) assignment.assign(response.assignment);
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

  openForks(): number {
    const { forks } = this.#thread;
    const [opening] = forks.all();
    if (!opening) return NEVER;
    return this.#calls.fork.run(
      (done) => this.#objects.openThread(opening, done),
      () => forks.delete(opening.firstMessage.id),
    );
  }

  refetch(message: InboxMessage | null): number {
    const address = message && addressOf(message);
    if (!address) return NEVER;
    return this.#calls.refetch.run<FetchedMessage>(
      (done) => this.#thread.view.channel.fetchMessage(address, message, done),
      (fetched) => onRefetched(this.#thread, message.id, fetched),
    );
  }
}
