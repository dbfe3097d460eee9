/**
 * The Hub's part for children: it opens their threads, passes a child's status to its parent and a parent's Stop to its
 * children, and charges the trigger in whose run they were started. It stores each of those until its Thread has it.
 */
import * as v from "valibot";
import type { MessageContent, Opening } from "../../../edge/conversation/message.ts";
import type { OutcomeReport } from "../../../edge/conversation/state/tracked.ts";
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import { Assignments } from "../../../edge/hub/assignments.ts";
import { Openings } from "../../../edge/hub/openings.ts";
import { HubPart } from "../../../edge/hub/part.ts";
import { RetryingCalls } from "../../../edge/runtime/calls.ts";
import { NEVER } from "../../../edge/runtime/engine.ts";
import type { Table } from "../../../edge/runtime/ledger.ts";
import { createPayload, type Payload } from "../../../protocol/contract.ts";
import { type ChildStatus, events, requestIdOf, statusSchema } from "../contract.ts";
import { Triggers } from "../../triggers/edge/api.ts";
import { CHILD_TRIGGER, REPORT_TRIGGER } from "./family.ts";

const linkSchema = v.object({
  parentId: v.string(),
  /** The id of the child's first message. */
  messageId: v.string(),
  /** Null until the child's thread has been opened. */
  threadId: v.nullable(v.string()),
  /** The version of the last status that was stored. */
  version: v.number(),
  /** The trigger that pays, what it has paid of the child's own spend, and the reports whose runs it has paid for. */
  payer: v.nullable(
    v.object({ triggerId: v.number(), paid: v.number(), hasEnded: v.boolean(), reports: v.array(v.string()) }),
  ),
});
type Link = v.InferOutput<typeof linkSchema>;

const stopSchema = v.object({ id: v.string(), stopId: v.string() });

export interface NewChild {
  readonly id: string;
  readonly parentId: string;
  readonly opening: Opening;
  readonly triggerId: number | undefined;
}

export class ChildRelay extends HubPart {
  static readonly id = "children";
  readonly #hub: FeatureHub;
  /** By the id of the request. A row is never deleted, so that a late repeat cannot start a child again. */
  readonly #links: Table<Link>;
  /** The parent of each child and fork, by its thread's id. */
  readonly #parents: Table<string>;
  /** These two have yet to be delivered. */
  readonly #statuses: Table<ChildStatus>;
  readonly #stops: Table<v.InferOutput<typeof stopSchema>>;
  readonly #calls: RetryingCalls;

  constructor(hub: FeatureHub) {
    super();
    const { ledger } = hub.engine;
    this.#hub = hub;
    this.#links = ledger.table("children", linkSchema);
    this.#parents = ledger.table("parents", v.string());
    this.#statuses = ledger.table("child-statuses", statusSchema);
    this.#stops = ledger.table("child-stops", stopSchema);
    this.#calls = new RetryingCalls(hub.engine);
  }

  start({ id, parentId, opening, triggerId }: NewChild): void {
    if (this.#links.get(id)) return;
    const payer = triggerId === undefined ? null : { triggerId, paid: 0, hasEnded: false, reports: [] };
    this.#links.put(id, { parentId, messageId: opening.firstMessage.id, threadId: null, version: 0, payer });
    this.#hub.use(Openings<unknown>).add(opening);
  }

  stop(id: string, stopId: string): void {
    if (this.#links.get(id)) this.#stops.put(id, { id, stopId });
  }

  /** What people have the child do after its task has ended is not charged to a trigger. */
  report(status: ChildStatus): void {
    const link = this.#links.get(status.id);
    if (!link || status.version <= link.version) return;
    let { payer } = link;
    if (payer && !payer.hasEnded) {
      this.#charge(payer.triggerId, status.spent - payer.paid);
      payer = { ...payer, paid: Math.max(payer.paid, status.spent), hasEnded: status.ending !== null };
    }
    this.#links.put(status.id, { ...link, version: status.version, payer });
    this.#statuses.put(status.id, status);
  }

  /** Returns null if the thread has no parent, or that was deleted. */
  findParent(threadId: string): string | null {
    const parentId = this.#parents.get(threadId);
    return parentId === undefined || this.#hub.use(Assignments).isDeleted(parentId) ? null : parentId;
  }

  override onOpened({ id: messageId, trigger }: MessageContent, threadId: string): void {
    const id = requestIdOf(messageId);
    const link = trigger?.kind === CHILD_TRIGGER ? this.#links.get(id) : undefined;
    const parentId = link?.parentId ?? this.#hub.use(Openings<unknown>).viewOwner.find(messageId)?.forkedFrom;
    if (parentId !== undefined) this.#parents.put(threadId, parentId);
    if (link) this.#links.put(id, { ...link, threadId });
  }

  override onOutcome({ id: messageId, trigger, outcome }: OutcomeReport): void {
    if (trigger.kind !== CHILD_TRIGGER && trigger.kind !== REPORT_TRIGGER) return;
    const id = requestIdOf(messageId);
    const link = this.#links.get(id);
    if (!link) return;
    const { payer, threadId } = link;
    // A child whose Thread has stored its first message reports for itself.
    if (trigger.kind === CHILD_TRIGGER && (threadId === null || outcome.kind === "gone")) {
      const kind = threadId === null ? "failed" : "deleted";
      const ending = { kind, cause: outcome.cause, answer: "" } as const;
      this.report({ id, version: 1, threadId, state: kind, spent: 0, work: null, ending });
    }
    if (trigger.kind === REPORT_TRIGGER && payer && !payer.reports.includes(messageId)) {
      this.#links.put(id, { ...link, payer: { ...payer, reports: [...payer.reports, messageId] } });
      this.#charge(payer.triggerId, outcome.spent);
    }
  }

  override onThreadDeleted(threadId: string): void {
    if (this.#parents.get(threadId) !== undefined) this.#parents.delete(threadId);
  }

  override advance(): number {
    const deliveries = new Map([...this.#statusDeliveries(), ...this.#stopDeliveries()]);
    return this.#calls.runEach(deliveries, (call, { threadId, event, remove }) => {
      // A call would create the storage of a deleted Thread again.
      if (threadId === null || this.#hub.use(Assignments).isDeleted(threadId)) {
        remove();
        return NEVER;
      }
      return call.run(
        (done) => this.#hub.ports.callThread(threadId, (thread) => thread.receiveEvent(threadId, event), done),
        remove,
      );
    });
  }

  #statusDeliveries(): [string, Delivery][] {
    return this.#statuses.all().map((status) => {
      const { id, version } = status;
      const remove = (): void => {
        if (this.#statuses.get(id)?.version === version) this.#statuses.delete(id);
      };
      const threadId = this.#links.get(id)?.parentId ?? null;
      return [`status ${id}`, { threadId, event: createPayload(events["child-status"], status), remove }];
    });
  }

  /** A stop waits until the child's Thread has its first message, or there would be nothing to stop. */
  #stopDeliveries(): [string, Delivery][] {
    return this.#stops.all().flatMap(({ id, stopId }): [string, Delivery][] => {
      const { messageId = "", threadId = null } = this.#links.get(id) ?? {};
      if (this.#hub.use(Openings<unknown>).isPending(messageId)) return [];
      const remove = (): void => {
        if (this.#stops.get(id)?.stopId === stopId) this.#stops.delete(id);
      };
      return [[`stop ${id}`, { threadId, event: createPayload(events["child-stop"], { stopId }), remove }]];
    });
  }

  #charge(triggerId: number, dollars: number): void {
    const { store } = this.#hub.use(Triggers);
    const trigger = store.get(triggerId);
    if (trigger) store.charge(trigger, dollars);
  }
}

interface Delivery {
  /** Null if there is no such thread. */
  readonly threadId: string | null;
  readonly event: Payload;
  /** Deletes the stored row, unless a newer one has replaced it. */
  readonly remove: () => void;
}
