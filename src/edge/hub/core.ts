/** The Hub without I/O: it holds the parts, and runs each call of one as a step. Its two smallest parts are here too. */
import { type Application, applicationSchema } from "../../protocol/application.ts";
import { mergeTables } from "../../protocol/contract.ts";
import type { AttachCall, AttachResult } from "../conversation/outgoing-calls.ts";
import type { OutcomeReport } from "../conversation/state/tracked.ts";
import { withAssignment } from "../conversation/summary.ts";
import { Engine } from "../runtime/engine.ts";
import { Table } from "../runtime/ledger.ts";
import { Assignments } from "./assignments.ts";
import { ChannelProjects } from "./channel-projects.ts";
import { Machines } from "./machines.ts";
import { Openings, type OpeningsView, type OpeningsViewOwner } from "./openings.ts";
import { type HubContext, HubPart, type HubPartClass, type HubPorts } from "./part.ts";
import { Queries } from "./queries.ts";
import { ThreadIndex } from "./thread-index.ts";

/** What every Thread tells the Hub, for all parts to hear. */
export class ThreadReports extends HubPart {
  static readonly id = "thread-reports";
  readonly #hub: HubContext;

  constructor(hub: HubContext) {
    super();
    this.#hub = hub;
  }

  /** A repeat can arrive after a later summary, so this one only ever adds a thread to the index. */
  requestAttach({ summary, ...request }: AttachCall): AttachResult {
    const response = this.#hub.use(Assignments).requestAttach(request);
    const { assignment } = response;
    const index = this.#hub.use(ThreadIndex);
    if (!summary || !assignment || assignment === "revoked" || index.find(summary.threadId)) return response;
    const indexed = withAssignment(summary, assignment);
    index.update(indexed, this.#hub.engine.now);
    return { ...response, indexed };
  }

  reportOutcome(report: OutcomeReport): void {
    for (const part of this.#hub.parts) part.onOutcome(report);
  }

  /** The thread's worker can then no longer attach, and so ends the session and its background processes. */
  reportDeleted(threadId: string): void {
    for (const part of this.#hub.parts) part.onThreadDeleted(threadId);
  }
}

export class HubCore<View extends OpeningsView<unknown>> implements HubContext<View> {
  readonly engine: Engine;
  readonly ports: HubPorts;
  readonly view: View;
  readonly parts: readonly HubPart[];
  readonly #classes: ReadonlyMap<string, HubPartClass<HubPart, View>>;
  readonly #instances = new Map<string, HubPart>();

  constructor(
    ports: HubPorts,
    createView: (engine: Engine, owner: () => OpeningsViewOwner) => View,
    featureParts: readonly HubPartClass<HubPart, View>[],
  ) {
    // The features' parts advance first, because they can add openings and notices.
    const classes = [
      ...featureParts,
      Openings,
      Machines,
      ChannelProjects,
      Assignments,
      ThreadIndex,
      Queries,
      Applications,
      ThreadReports,
    ];
    this.engine = new Engine(ports, () => Math.min(...this.parts.map((part) => part.advance())));
    this.ports = ports;
    this.view = createView(this.engine, () => this.use(Openings).viewOwner);
    this.#classes = mergeTables<HubPartClass<HubPart, View>>(classes.map((each) => ({ [each.id]: each })));
    this.parts = [...this.#classes.values()].map((each) => this.use(each));
  }

  use<Part extends HubPart>(Class: HubPartClass<Part, View>): Part {
    if (!this.#instances.has(Class.id)) this.#instances.set(Class.id, new Class(this));
    return this.#instances.get(Class.id) as Part;
  }

  /** Runs one method of a part as one step. Of an asynchronous method, that step covers the code before its first `await`. */
  call(partId: string, method: string, args: readonly unknown[]): unknown {
    const Class = this.#classes.get(partId);
    const part = Class && this.use(Class);
    const run: unknown = part && Reflect.get(part, method);
    if (typeof run !== "function") throw new Error(`The Hub has no method ${partId}.${method}.`);
    return this.engine.step(() => Reflect.apply(run, part, args) as unknown);
  }

  /** A machine has opened its control socket. */
  onMachineConnected(machineId: string): void {
    this.engine.step(() => {
      this.use(Machines).markConnected(machineId);
      for (const part of this.parts) part.onMachineConnected(machineId);
    });
  }

  alarm(): void {
    this.engine.alarm();
  }
}

/** The Discord application that this edge serves, by the hash of each bot token with which it was looked up. */
export class Applications extends HubPart {
  static readonly id = "applications";
  readonly #rows: Table<Application>;

  constructor({ engine }: HubContext) {
    super();
    this.#rows = engine.ledger.table("applications", applicationSchema);
  }

  /** Returns it with this installation's tag, which is `newTag` only the first time. */
  save(tokenHash: string, found: Application, newTag: string): Application {
    const installTag = this.#rows.all().find((each) => each.installTag)?.installTag ?? newTag;
    const application = { ...found, installTag };
    this.#rows.put(tokenHash, application);
    return application;
  }

  find(tokenHash: string): Application | undefined {
    return this.#rows.get(tokenHash);
  }
}
