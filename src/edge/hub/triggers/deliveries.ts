/** The deliveries to hooks. Each is stored before it is acknowledged, and they run one at a time, in order. */
import * as v from "valibot";
import type { Engine } from "../../runtime/engine.ts";
import type { Table } from "../../runtime/ledger.ts";
import type { HookRefusals, RefusalReason } from "./refusals.ts";
import type { TriggerRuns } from "./runs.ts";
import type { TriggerStore } from "./store.ts";
import { type Hook, signingTokenOf } from "./trigger.ts";

export const HOOK_LIMITS = { perHour: 30, waiting: 20 } as const;
const HOUR_MS = 60 * 60_000;
/** GitHub can redeliver for three days. Even at the highest rate, this many keys reach further back than that. */
const KEYS_KEPT = 5_000;

export interface Delivery {
  /** Short hashes, the first of its id. A delivery that shares one with an earlier delivery is a repeat. */
  readonly keys: readonly [string, ...string[]];
  readonly event: string;
  readonly body: string;
}

export type DeliveryResult = "stored" | "repeat" | "flood" | "budget" | "unknown";

const storedSchema = v.object({ at: v.number(), event: v.string(), body: v.string() });
/** The keys of a hook's deliveries, and the times of those in the last hour. */
const seenSchema = v.object({ keys: v.array(v.string()), times: v.array(v.number()) });

export class HookDeliveries {
  readonly #engine: Engine;
  readonly #store: TriggerStore;
  readonly #runs: TriggerRuns;
  readonly #refusals: HookRefusals;
  readonly #stored: Table<v.InferOutput<typeof storedSchema>>;
  readonly #seen: Table<v.InferOutput<typeof seenSchema>>;

  constructor(engine: Engine, store: TriggerStore, runs: TriggerRuns, refusals: HookRefusals) {
    this.#engine = engine;
    this.#store = store;
    this.#runs = runs;
    this.#refusals = refusals;
    this.#stored = engine.ledger.table("hook-deliveries", storedSchema);
    this.#seen = engine.ledger.table("hook-keys", seenSchema);
  }

  /** A hook that nobody has confirmed has no URL yet. */
  findHook(hookId: string): Hook | undefined {
    const hooks = this.#store.all().filter((each) => each.kind === "hook");
    return hooks.find((hook) => hook.hookId === hookId && hook.state !== "proposed");
  }

  /** Records, for `/hook list`, that a request was not taken. */
  refuse(hookId: string, reason: RefusalReason, event: string): void {
    if (this.findHook(hookId)) this.#refusals.record(hookId, reason, event);
  }

  receive(hookId: string, delivery: Delivery): DeliveryResult {
    const result = this.#accept(hookId, delivery);
    if (result === "flood" || result === "budget") this.refuse(hookId, result, delivery.event);
    // Its sender gave it a new id, and so may not have meant it as a repeat.
    if (result === "repeat" && !this.#seen.get(hookId)?.keys.includes(delivery.keys[0]))
      this.refuse(hookId, "same-body", delivery.event);
    return result;
  }

  #accept(hookId: string, { keys, event, body }: Delivery): DeliveryResult {
    const { now } = this.#engine;
    const hook = this.findHook(hookId);
    if (!hook) return "unknown";
    const seen = this.#seen.get(hookId) ?? { keys: [], times: [] };
    if (keys.some((key) => seen.keys.includes(key))) return "repeat";
    this.#runs.checkRunning(hook);
    const times = seen.times.filter((time) => now - time < HOUR_MS);
    if (times.length >= HOOK_LIMITS.perHour || hook.queue.length >= HOOK_LIMITS.waiting) {
      this.#store.notifyOnceADay("flood", hook);
      return "flood";
    }
    if (this.#store.checkBudget(hook) <= 0) return "budget";
    this.#seen.put(hookId, { keys: [...seen.keys, ...keys].slice(-KEYS_KEPT), times: [...times, now] });
    // Some senders repeat the secret in the body.
    const hidden = body.replaceAll(hook.secret, "[hidden]").replaceAll(signingTokenOf(hook.secret), "[hidden]");
    this.#stored.put(`${hookId} ${keys[0]}`, { at: now, event, body: hidden });
    this.#store.put({ ...hook, queue: [...hook.queue, keys[0]] });
    return "stored";
  }

  /** Runs the active hook's oldest delivery, unless it has a run already. With the budget spent, the delivery waits. */
  startNext(hook: Hook): void {
    const { hookId, queue, author } = hook;
    if (queue.length === 0 || this.#runs.of(hook) || this.#runs.refuseIfLost(hook, this.#engine.now)) return;
    if (!hook.isRiskAccepted && !this.#store.isGuarded(hook))
      return this.#store.notify({
        kind: "unguarded",
        trigger: this.#store.put({ ...hook, state: "paused" }),
        mentionId: author.id,
      });
    if (this.#store.checkBudget(hook) <= 0) return;
    const [key = "", ...rest] = queue;
    const { at = 0, event = "", body = "" } = this.#stored.get(`${hookId} ${key}`) ?? {};
    this.#stored.delete(`${hookId} ${key}`);
    this.#store.put({ ...hook, queue: rest });
    this.#runs.start(hook, { key, dueAt: at, quote: { kind: "webhook", author: event, text: body } });
  }

  forget({ hookId, queue }: Hook): void {
    for (const key of queue) this.#stored.delete(`${hookId} ${key}`);
    this.#seen.delete(hookId);
    this.#refusals.forget(hookId);
  }
}
