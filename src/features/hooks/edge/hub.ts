/** The Hub's part for hooks. A delivery is stored before it is acknowledged, and a hook's deliveries run one at a time, in order. */
import * as v from "valibot";
import type { Caller } from "../../../edge/conversation/actions.ts";
import type { Target } from "../../../edge/conversation/placement.ts";
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import { Machines } from "../../../edge/hub/machines.ts";
import { HubPart } from "../../../edge/hub/part.ts";
import { NEVER } from "../../../edge/runtime/engine.ts";
import { Table } from "../../../edge/runtime/ledger.ts";
import {
  DAY_MS,
  dayOf,
  type NewTrigger,
  NOT_FOUND,
  type TriggerChange,
  type TriggerResult,
  type TriggerRules,
  Triggers,
} from "../../triggers/edge/api.ts";
import { type Hook, isHook, signingTokenOf } from "./hook.ts";
import { describeRefusal, HookRefusals, HOUR_MS, type RefusalReason } from "./refusals.ts";

export const HOOK_LIMITS = { perHour: 30, waiting: 20 } as const;
/** GitHub can redeliver for three days. Even at the highest rate, this many keys reach further back than that. */
const KEYS_KEPT = 5_000;

export interface Delivery {
  /** Short hashes, the first of its id. A delivery that shares one with an earlier delivery is a repeat. */
  readonly keys: readonly [string, ...string[]];
  readonly event: string;
  readonly body: string;
}

type DeliveryResult = "stored" | "repeat" | "flood" | "budget" | "unknown";

const storedSchema = v.object({ at: v.number(), event: v.string(), body: v.string() });
/** The keys of a hook's deliveries, and the times of those in the last hour. */
const seenSchema = v.object({ keys: v.array(v.string()), times: v.array(v.number()) });

const FLOODED = `is refusing deliveries: it takes ${HOOK_LIMITS.perHour} an hour, and holds ${HOOK_LIMITS.waiting}. The sender gets status 429, and can send them again later. This is said once a day.`;
const UNGUARDED = "Its project no longer has a sandbox or approvals. Resume accepts that risk.";
const CONFIRMED_BEFORE =
  "That hook is confirmed already, and its secret is not shown again. If you have lost it, remove the hook and add it again.";

export class Hooks extends HubPart implements TriggerRules<Hook> {
  static readonly id = "hooks";
  readonly #hub: FeatureHub;
  readonly #store: Triggers["store"];
  readonly #runs: Triggers["runs"];
  readonly #refusals: HookRefusals;
  readonly #stored: Table<v.InferOutput<typeof storedSchema>>;
  readonly #seen: Table<v.InferOutput<typeof seenSchema>>;

  constructor(hub: FeatureHub) {
    super();
    const { store, runs } = hub.use(Triggers);
    this.#hub = hub;
    this.#store = store;
    this.#runs = runs;
    this.#refusals = new HookRefusals(hub.engine);
    this.#stored = hub.engine.ledger.table("hook-deliveries", storedSchema);
    this.#seen = hub.engine.ledger.table("hook-keys", seenSchema);
  }

  /** In a project with neither a sandbox nor approvals, the hook waits for the owner to accept that. */
  add(request: NewTrigger, fields: Pick<Hook, "hookId" | "secret" | "filter">): TriggerResult<Hook> {
    return this.#hub.use(Triggers).add<Hook>("hook", request, (target) => ({
      ...fields,
      state: this.#isGuarded(target) ? "active" : "proposed",
      isRiskAccepted: false,
      queue: [],
    }));
  }

  replaceSecret(caller: Caller, key: string, secret: string): TriggerResult<Hook> {
    const hook = this.#hub.use(Triggers).find(caller, key);
    return isHook(hook) ? { trigger: this.#store.put({ ...hook, secret }) } : NOT_FOUND;
  }

  /** A hook that nobody has confirmed has no URL yet. */
  find(hookId: string): Hook | undefined {
    return this.#store
      .all()
      .filter(isHook)
      .find((hook) => hook.hookId === hookId && hook.state !== "proposed");
  }

  /** Records, for `/hook list`, that a request was not taken. */
  refuse(hookId: string, reason: RefusalReason, event: string): void {
    if (this.find(hookId)) this.#refusals.record(hookId, reason, event);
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
    const { now } = this.#hub.engine;
    const hook = this.find(hookId);
    if (!hook) return "unknown";
    const seen = this.#seen.get(hookId) ?? { keys: [], times: [] };
    if (keys.some((key) => seen.keys.includes(key))) return "repeat";
    this.#runs.checkRunning(hook);
    const times = seen.times.filter((time) => now - time < HOUR_MS);
    if (times.length >= HOOK_LIMITS.perHour || hook.queue.length >= HOOK_LIMITS.waiting) {
      this.#store.notifyOnceADay("flood", hook, FLOODED);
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
  startIfDue(hook: Hook): void {
    const { hookId, queue } = hook;
    if (queue.length === 0 || this.#runs.of(hook) || this.#runs.refuseIfLost(hook, this.#hub.engine.now)) return;
    if (!hook.isRiskAccepted && !this.#isGuarded(hook.target))
      return this.#store.notifyPaused(this.#store.put({ ...hook, state: "paused" }), UNGUARDED);
    if (this.#store.checkBudget(hook) <= 0) return;
    const [key = "", ...rest] = queue;
    const { at = 0, event = "", body = "" } = this.#stored.get(`${hookId} ${key}`) ?? {};
    this.#stored.delete(`${hookId} ${key}`);
    this.#store.put({ ...hook, queue: rest });
    this.#runs.start(hook, { key, dueAt: at, quote: { kind: "webhook", author: event, text: body } });
  }

  /** A hook that has deliveries and no run is waiting for the next day's budget. */
  wakeTimeOf(hook: Hook): number {
    return hook.queue.length > 0 && !this.#runs.of(hook) ? (dayOf(this.#hub.engine.now) + 1) * DAY_MS : NEVER;
  }

  /** The response to a confirmation has the hook's secret, which is shown only once. */
  interceptChange({ state }: Hook, { action }: TriggerChange): TriggerResult | null {
    return action === "confirm" && state !== "proposed" ? { cause: CONFIRMED_BEFORE } : null;
  }

  onActivated(hook: Hook): Hook {
    return { ...hook, isRiskAccepted: hook.isRiskAccepted || !this.#isGuarded(hook.target) };
  }

  notesOf({ hookId }: Hook): string[] {
    return this.#refusals.of(hookId).map(describeRefusal);
  }

  onRemoved({ hookId, queue }: Hook): void {
    for (const key of queue) this.#stored.delete(`${hookId} ${key}`);
    this.#seen.delete(hookId);
    this.#refusals.forget(hookId);
  }

  /** The project has a sandbox or approvals. */
  #isGuarded({ machineId, project }: Target): boolean {
    return (
      this.#hub
        .use(Machines)
        .find(machineId)
        ?.guardedProjects?.includes(project ?? "") ?? false
    );
  }
}
