/** The stored triggers, with their daily budgets and the notices about them. */
import * as v from "valibot";
import { causes } from "../../../edge/conversation/message.ts";
import type { Contributions, FeatureHub } from "../../../edge/discord/feature.ts";
import { type MessageBody, withMention } from "../../../edge/discord/render/body.ts";
import { Assignments } from "../../../edge/hub/assignments.ts";
import { Machines } from "../../../edge/hub/machines.ts";
import { Engine } from "../../../edge/runtime/engine.ts";
import { type Cell, type Ledger, Table } from "../../../edge/runtime/ledger.ts";
import { mergeTables } from "../../../protocol/contract.ts";
import { findKind, type TriggerKind, triggerKinds } from "./kind.ts";
import { describeSpentBudget, renderPaused, renderTriggerNotice } from "./render.ts";
import { budgetLeft, dayOf, spentToday, type Trigger, triggerSchema } from "./trigger.ts";

export function triggersTable(ledger: Ledger, features: Contributions): Table<Trigger> {
  const schemaOf = (row: unknown): v.GenericSchema<unknown, Trigger> =>
    (v.is(v.object({ kind: v.string() }), row) && findKind(features, row.kind)?.schema) || triggerSchema;
  return ledger.table("triggers", v.lazy(schemaOf));
}

/** A row of a kind that no feature has is left as it is, and is never returned. */
export class TriggerStore {
  readonly #engine: Engine;
  readonly #hub: FeatureHub;
  readonly #kinds: ReadonlyMap<string, TriggerKind>;
  readonly #rows: Table<Trigger>;
  readonly #counter: Cell<{ readonly lastId: number }>;

  constructor(hub: FeatureHub) {
    const { engine, view } = hub;
    this.#engine = engine;
    this.#hub = hub;
    this.#kinds = mergeTables(triggerKinds.valuesIn(view.features).map((kind) => ({ [kind.name]: kind })));
    this.#rows = triggersTable(engine.ledger, view.features);
    this.#counter = engine.ledger.cell("triggers", v.object({ lastId: v.optional(v.number(), 0) }));
  }

  all(): Trigger[] {
    return this.#rows.all().filter(({ kind }) => this.#kinds.has(kind));
  }

  get(id: number | undefined): Trigger | undefined {
    const trigger = id === undefined ? undefined : this.#rows.get(String(id));
    return trigger && this.#kinds.has(trigger.kind) ? trigger : undefined;
  }

  kindOf({ kind: name }: Pick<Trigger, "kind">): TriggerKind {
    const kind = this.#kinds.get(name);
    if (!kind) throw new Error(`No feature has triggers of the kind "${name}".`);
    return kind;
  }

  hasEnded(trigger: Trigger): boolean {
    return this.kindOf(trigger).hasEnded?.(trigger) ?? false;
  }

  nextId(): number {
    this.#counter.update({ lastId: this.#counter.value.lastId + 1 });
    return this.#counter.value.lastId;
  }

  put<T extends Trigger>(trigger: T): T {
    const changed = { ...trigger, changedAt: this.#engine.now };
    this.#rows.put(String(trigger.id), changed);
    return changed;
  }

  delete({ id }: Trigger): void {
    this.#rows.delete(String(id));
  }

  /** Why the trigger has nowhere to run, with the fix, or else null. A thread outlives its project's removal. */
  findLoss({ target: { machineId, project }, destination }: Trigger): string | null {
    const machine = this.#hub.use(Machines).find(machineId);
    if (!machine) return "its machine was revoked. Remove it, and add it again.";
    if (this.#hub.use(Assignments).isDeleted(destination.channelId)) return causes.threadGone;
    if (destination.inThread || project === null || machine.projects.includes(project)) return null;
    return "its machine no longer serves its project. Add that back, then resume it.";
  }

  /** The dollars that the trigger may still spend today. If there are none, its payer's author is told. */
  checkBudget(trigger: Trigger): number {
    const payer = this.#payerOf(trigger);
    const left = budgetLeft(payer, this.#engine.now);
    if (left <= 0) this.notifyOnceADay("budget", payer, describeSpentBudget(payer, this.#engine.now));
    return left;
  }

  charge(trigger: Trigger, dollars: number): void {
    const [payer, { now }] = [this.#payerOf(trigger), this.#engine];
    if (dollars > 0)
      this.checkBudget(this.put({ ...payer, spend: { day: dayOf(now), dollars: spentToday(payer, now) + dollars } }));
  }

  /** Posts in that thread or channel. `mentionId` gets a push notification. */
  post(channelId: string, body: MessageBody, mentionId: string | null): void {
    this.#hub.view.postNotice(channelId, mentionId ? withMention(mentionId, body) : body);
  }

  /** `text` is Markdown that follows the trigger's name. */
  notify(trigger: Trigger, text: string, mentionId: string | null = trigger.author.id): void {
    this.post(trigger.destination.channelId, renderTriggerNotice(this.kindOf(trigger), trigger, text), mentionId);
  }

  /** `reason` is a sentence in Markdown. */
  notifyPaused(trigger: Trigger, reason: string): void {
    this.post(trigger.destination.channelId, renderPaused(this.kindOf(trigger), trigger, reason), trigger.author.id);
  }

  notifyOnceADay(topic: string, trigger: Trigger, text: string): void {
    if (this.markNoticeOfToday(topic, trigger)) this.notify(trigger, text);
  }

  /** Returns false if the trigger has had a notice on that topic today. */
  markNoticeOfToday(topic: string, trigger: Trigger): boolean {
    const today = dayOf(this.#engine.now);
    if (trigger.noticeDays[topic] === today) return false;
    this.put({ ...trigger, noticeDays: { ...trigger.noticeDays, [topic]: today } });
    return true;
  }

  #payerOf(trigger: Trigger): Trigger {
    return this.get(trigger.payerId) ?? this.get(trigger.id) ?? trigger;
  }
}
