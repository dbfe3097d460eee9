/** The stored triggers, with their daily budgets and the notices about them. */
import { causes } from "../../conversation/causes.ts";
import * as v from "valibot";
import type { Engine } from "../../runtime/engine.ts";
import type { Cell, Table } from "../../runtime/ledger.ts";
import type { HubParts } from "../parts.ts";
import {
  budgetLeft,
  dayOf,
  type Hook,
  spentToday,
  type Trigger,
  type TriggerNotice,
  triggerSchema,
} from "./trigger.ts";

export class TriggerStore {
  readonly #engine: Engine;
  readonly #hub: HubParts;
  readonly #rows: Table<Trigger>;
  readonly #counter: Cell<{ readonly lastId: number }>;

  constructor(engine: Engine, hub: HubParts) {
    this.#engine = engine;
    this.#hub = hub;
    this.#rows = engine.ledger.table("triggers", triggerSchema);
    this.#counter = engine.ledger.cell("triggers", v.object({ lastId: v.optional(v.number(), 0) }));
  }

  all(): Trigger[] {
    return this.#rows.all();
  }

  get(id: number | undefined): Trigger | undefined {
    return id === undefined ? undefined : this.#rows.get(String(id));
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

  /** The hook's project has a sandbox or approvals. */
  isGuarded({ target: { machineId, project } }: Pick<Hook, "target">): boolean {
    return this.#hub.machines.find(machineId)?.guardedProjects?.includes(project ?? "") ?? false;
  }

  /** Why the trigger has nowhere to run, with the fix, or else null. A thread outlives its project's removal. */
  findLoss({ target: { machineId, project }, destination }: Trigger): string | null {
    const machine = this.#hub.machines.find(machineId);
    if (!machine) return "its machine was revoked. Remove it, and add it again.";
    if (this.#hub.assignments.isDeleted(destination.channelId)) return causes.threadGone;
    if (destination.inThread || project === null || machine.projects.includes(project)) return null;
    return "its machine no longer serves its project. Add that back, then resume it.";
  }

  /** The dollars that the trigger may still spend today. If there are none, its payer's author is told. */
  checkBudget(trigger: Trigger): number {
    const payer = this.#payerOf(trigger);
    const left = budgetLeft(payer, this.#engine.now);
    if (left <= 0) this.notifyOnceADay("budget", payer);
    return left;
  }

  charge(trigger: Trigger, dollars: number): void {
    const [payer, { now }] = [this.#payerOf(trigger), this.#engine];
    if (dollars > 0)
      this.checkBudget(this.put({ ...payer, spend: { day: dayOf(now), dollars: spentToday(payer, now) + dollars } }));
  }

  notify(notice: TriggerNotice): void {
    this.#hub.openings.view.postNotice(notice);
  }

  notifyOnceADay(kind: "budget" | "flood", trigger: Trigger): void {
    const today = dayOf(this.#engine.now);
    if (trigger.noticeDays[kind] === today) return;
    this.put({ ...trigger, noticeDays: { ...trigger.noticeDays, [kind]: today } });
    this.notify({ kind, trigger, mentionId: trigger.author.id });
  }

  #payerOf(trigger: Trigger): Trigger {
    return this.get(trigger.payerId) ?? this.get(trigger.id) ?? trigger;
  }
}
