/** A Thread without its I/O. The Durable Object and the simulation both run this. */
import { SILENCE_LIMIT_MS, type ThreadFrame, type WorkerFrame } from "../../protocol/frames.ts";
import type { Answer } from "../answer.ts";
import { Engine, Errand, type Host, NEVER } from "../engine.ts";
import type { Seat, Want, WantAnswer } from "../hub/state.ts";
import { Outbox } from "../outbox/outbox.ts";
import { Seen } from "../storage/seen.ts";
import { type Act, perform } from "./acts.ts";
import { submitNext, unread } from "./inbox.ts";
import { refreshAwayNotice, refreshReceipts } from "./waiting.ts";
import { addressOf } from "./refetch.ts";
import { type Heard, hear, onRefetched } from "./plain.ts";
import { attach, detach, dropIfSilent, letLeave, receive } from "./link.ts";
import { type Opening } from "./state.ts";
import { isHeld, leaveIfGone, onBlocked, onShown, open, tryAgain } from "./place.ts";
import { refreshProgress } from "./run.ts";
import { type Caller, type Message, NEW_HEAD, type ThreadState } from "./state.ts";
import { isWorkerNeeded } from "./stop.ts";
import { refreshDialogs } from "./dialogs.ts";
import { onRevoked, onSeat } from "./seat.ts";
import type { DiscordResult } from "../discord/requests.ts";
import { NO_ACTIVITY } from "../../protocol/events.ts";

export interface ThreadHost extends Host {
  send(epoch: number, frame: ThreadFrame): void;
  close(epoch: number, code: number): void;
  /** When that socket last showed life, or null if it is gone. */
  heardAt(epoch: number): number | null;
  readonly pingAfterMs: number;
  /** Null if the Gateway is off. */
  readonly tellGateway: ((threadId: string, since: string, done: (stored: true | null) => void) => void) | null;
  openFork(opening: Opening, done: (stored: true | null) => void): void;
  tellHub(want: Want, done: (answer: WantAnswer | null) => void): void;
}

export class ThreadCore {
  readonly #host: ThreadHost;
  readonly #engine: Engine;
  readonly #state: ThreadState;
  readonly #seen: Seen<Answer>;
  readonly #hubErrand: Errand;
  readonly #gatewayErrand: Errand;
  readonly #refetchErrand: Errand;
  readonly #forkErrand: Errand;

  constructor(host: ThreadHost) {
    const engine = new Engine(host, () => this.#advance());
    const head = engine.ledger.cell("head", NEW_HEAD);
    this.#host = host;
    this.#engine = engine;
    this.#seen = new Seen(engine.ledger);
    this.#hubErrand = new Errand(engine);
    this.#gatewayErrand = new Errand(engine);
    this.#refetchErrand = new Errand(engine);
    this.#forkErrand = new Errand(engine);
    this.#state = {
      get now(): number {
        return engine.now;
      },
      head,
      inbox: engine.ledger.table("inbox"),
      heard: engine.ledger.table("heard"),
      dialogs: engine.ledger.table("dialogs"),
      forks: engine.ledger.table("forks"),
      pingAfterMs: host.pingAfterMs,
      activity: NO_ACTIVITY,
      outbox: new Outbox(engine, host, {
        scope: () => BigInt(head.value.threadId).toString(36),
        isHeld: (post) => isHeld(head.value, post),
        onShown: (post) => onShown(this.#state, post),
        onBlocked: (post, obstacle) => onBlocked(this.#state, post, obstacle),
      }),
      send(frame): void {
        const { epoch } = head.value.link;
        engine.afterCommit(() => host.send(epoch, frame));
      },
      close: (epoch, code) => engine.afterCommit(() => host.close(epoch, code)),
    };
  }

  /** A repeat changes nothing, and gets the same answer. */
  act(threadId: string, caller: Caller, act: Act): Answer {
    return this.#enter(threadId, () =>
      this.#seen.once(caller.id, this.#engine.now, () => {
        tryAgain(this.#state);
        return perform(this.#state, caller, act);
      }),
    );
  }

  /** A repeat changes nothing. */
  hear(threadId: string, heard: Heard): void {
    this.#enter(threadId, () => hear(this.#state, heard));
  }

  open(threadId: string, opening: Opening): void {
    this.#enter(threadId, () => open(this.#state, opening));
  }

  /** `accept` gives the host the new socket's epoch, before anything is sent on it. */
  attach(threadId: string, seat: Seat, accept: (epoch: number) => void): void {
    this.#enter(threadId, () => accept(attach(this.#state, seat)));
  }

  /** `frame` is null for one that did not parse. */
  receive(epoch: number, frame: WorkerFrame | null): void {
    this.#engine.step(() => receive(this.#state, epoch, frame));
  }

  revoked(machineId: string): void {
    this.#engine.step(() => {
      const { seat, revoked } = this.#state.head.value;
      // A late word must not reach a thread that has moved on.
      if (revoked === null && (seat?.machineId ?? machineId) === machineId) onRevoked(this.#state);
    });
  }

  closed(epoch: number): void {
    this.#engine.step(() => detach(this.#state, epoch, null));
  }

  alarm(): void {
    this.#engine.alarm();
  }

  #enter<T>(threadId: string, decide: () => T): T {
    return this.#engine.step(() => {
      if (this.#state.head.value.threadId === "") this.#state.head.update({ threadId });
      this.#checkLink();
      return decide();
    });
  }

  /** Gives the time at which the link, if there is one, counts as silent. */
  #checkLink(): number {
    const { link } = this.#state.head.value;
    if (link.phase === "away") return NEVER;
    const heardAt = this.#host.heardAt(link.epoch);
    dropIfSilent(this.#state, heardAt);
    return heardAt === null || this.#state.head.value.link.phase === "away" ? NEVER : heardAt + SILENCE_LIMIT_MS;
  }

  #advance(): number {
    const thread = this.#state;
    const silentAt = this.#checkLink();
    const outdated = submitNext(thread);
    refreshReceipts(thread);
    const progressAt = Math.min(refreshProgress(thread), refreshAwayNotice(thread), refreshDialogs(thread));
    leaveIfGone(thread);
    letLeave(thread);
    const hasWork = isWorkerNeeded(thread) || unread(thread).length > 0;
    return Math.min(
      hasWork ? silentAt : NEVER,
      progressAt,
      this.#syncHub(hasWork),
      this.#syncGateway(),
      this.#openForks(),
      outdated ? this.#refetch(outdated) : NEVER,
      thread.outbox.advance(),
    );
  }

  #refetch(message: Message): number {
    const address = addressOf(message);
    if (!address) return NEVER;
    return this.#refetchErrand.run<DiscordResult>(
      (done) =>
        this.#host.callDiscord({ kind: "message", ...address }, (result) =>
          done(result.kind === "ok" || result.kind === "refused" ? result : null),
        ),
      (result) => onRefetched(this.#state, message.id, result),
    );
  }

  #openForks(): number {
    const { forks } = this.#state;
    const [opening] = forks.all();
    if (!opening) return NEVER;
    return this.#forkErrand.run<true>(
      (done) => this.#host.openFork(opening, done),
      () => forks.delete(opening.letter.id),
    );
  }

  #syncGateway(): number {
    const { head } = this.#state;
    const { threadId, listening, place } = head.value;
    const { tellGateway } = this.#host;
    // If the Gateway is turned on later, what was written while it was off is not for pi.
    if (!tellGateway && listening?.told === false) head.update({ listening: null });
    if (!listening || listening.told || !tellGateway || place.kind !== "open") return NEVER;
    return this.#gatewayErrand.run<true>(
      (done) => tellGateway(threadId, listening.since, done),
      () => head.update({ listening: { ...listening, told: true } }),
    );
  }

  /** The Hub also remembers an attached thread, so that a restarted worker comes back to it at once. */
  #syncHub(hasWork: boolean): number {
    const { head } = this.#state;
    const isAttached = head.value.link.phase !== "away";
    const wanted = hasWork || isAttached;
    if (wanted !== head.value.want.wanted) {
      head.update({ want: { wanted, version: head.value.want.version + 1, told: false } });
    }
    const { threadId, want, wish, revoked } = head.value;
    if (want.told) return NEVER;
    const request = { authorId: wish?.authorId ?? "", parentId: wish?.parentId ?? null, target: wish?.target ?? null };
    const isAdrift = revoked === "adrift" && wanted;
    return this.#hubErrand.run<WantAnswer>(
      (done) => this.#host.tellHub({ threadId, wanted, isAttached, version: want.version, request, isAdrift }, done),
      (answer) => {
        const current = head.value.want;
        head.update({ want: { ...current, told: current.version === want.version } });
        // It was cleared while this call was out, and asks again with its next message.
        if (head.value.revoked !== "adrift" || isAdrift) onSeat(this.#state, answer);
      },
    );
  }
}
