/** The messages from `tiller send`: where a machine may send one, which keys were used, and what became of each. */
import * as v from "valibot";
import { type Outcome, outcomeSchema, type SendRequest, type SentMessage } from "../../protocol/sending.ts";
import type { MessageContent } from "../conversation/message.ts";
import { targetSchema } from "../conversation/placement.ts";
import type { Engine } from "../runtime/engine.ts";
import type { Table } from "../runtime/ledger.ts";
import type { HubParts } from "./parts.ts";

/** The keys and outcomes of this many messages are remembered. */
const KEPT = 1_000;

const rowSchema = v.object({
  id: v.string(),
  at: v.number(),
  target: targetSchema,
  threadId: v.nullable(v.string()),
  outcome: v.nullable(outcomeSchema),
});

export type SendResult =
  | { readonly kind: "refused"; readonly status: 401 | 403 | 410 | 429; readonly error: string }
  /** If there is a `message`, it is not stored until the caller has passed it to its Thread. */
  | { readonly kind: "accepted"; readonly sent: SentMessage; readonly message: MessageContent | null };

export class SentMessages {
  readonly #engine: Engine;
  readonly #hub: HubParts;
  readonly #rows: Table<v.InferOutput<typeof rowSchema>>;

  constructor(engine: Engine, hub: HubParts) {
    this.#engine = engine;
    this.#hub = hub;
    this.#rows = engine.ledger.table("sent-messages", rowSchema);
  }

  /** `id` is derived from the machine, the destination and the key. */
  accept(machineId: string, id: string, request: SendRequest): SendResult {
    const { channelId, isThread, project, text, input } = request;
    const { machines, assignments, index, openings } = this.#hub;
    const refuse = (error: string, status: 401 | 403 | 410 | 429 = 403): SendResult => ({
      kind: "refused",
      status,
      error,
    });
    const machine = machines.find(machineId);
    if (!machine)
      return refuse(
        "This machine has not joined the edge: start tiller first.",
        machines.isRevoked(machineId) ? 410 : 401,
      );
    const assignment = assignments.assignmentOf(channelId);
    if (isThread && (assignment === "revoked" || assignment?.machineId !== machineId))
      return refuse(
        "That is not one of this machine's threads. `tiller status` lists those. For a channel, use --channel.",
      );
    const neighbour = isThread ? index.find(channelId) : index.findInChannel(machineId, channelId);
    if (!isThread && !neighbour)
      return refuse(
        "This machine has no thread in that channel: start one there with /pi. For a thread, use --thread.",
      );
    const wanted = project ?? neighbour?.project;
    const named = machine.projects.find((name) => name.toLowerCase() === wanted?.toLowerCase());
    // If the channel's last project has been removed, the task must not run in whichever is the default.
    if (!named && (isThread ? project : wanted))
      return refuse(`This machine's projects are ${machine.projects.join(", ")}. Name one of them with --project.`);
    if (project !== null && isThread && named !== neighbour?.project)
      return refuse("A thread stays in the project that it began in. Leave out --project, or use --channel.");

    const earlier = this.#rows.get(id);
    if (!earlier && !isThread && openings.isFull)
      return refuse("Too many threads are waiting to be opened. Try again later.", 429);
    const message: MessageContent = {
      id,
      kind: "queued",
      author: { id: "", name: machine.name },
      text,
      quote: input === "" ? undefined : { kind: "input", author: "standard input", text: input },
      placement: { parentId: isThread ? (neighbour?.parentId ?? null) : channelId },
      trigger: { kind: "machine" },
    };
    const target = { machineId, project: named ?? null };
    const row = earlier ?? { id, at: this.#engine.now, target, threadId: isThread ? channelId : null, outcome: null };
    if (!earlier) {
      for (const old of this.#rows
        .all()
        .sort((a, b) => b.at - a.at)
        .slice(KEPT - 1))
        this.#rows.delete(old.id);
      this.#rows.put(id, row);
      if (!isThread) openings.add({ firstMessage: message, channelId, reply: null });
    }
    const sent = { id, threadId: row.threadId, outcome: row.outcome, isRepeat: earlier !== undefined };
    return { kind: "accepted", sent, message: isThread && !row.outcome ? message : null };
  }

  /** A machine can see only its own messages. */
  find(machineId: string, id: string): SentMessage | null {
    const row = this.#rows.get(id);
    return row?.target.machineId === machineId
      ? { id, threadId: row.threadId, outcome: row.outcome, isRepeat: false }
      : null;
  }

  onOpened(id: string, threadId: string): void {
    const row = this.#rows.get(id);
    if (!row) return;
    this.#hub.assignments.reserve(threadId, row.target);
    this.#rows.put(id, { ...row, threadId });
  }

  onOutcome(id: string, outcome: Outcome): void {
    const row = this.#rows.get(id);
    if (row && !row.outcome) this.#rows.put(id, { ...row, outcome });
  }
}
