/** What pi may find and read of other threads: only the public ones of its own thread's project and channel. */
import { admits } from "../../../edge/conversation/placement.ts";
import type { FeatureHub } from "../../../edge/discord/feature.ts";
import { Machines } from "../../../edge/hub/machines.ts";
import { HubPart } from "../../../edge/hub/part.ts";
import { type IndexedThread, projectsOf, ThreadIndex } from "../../../edge/hub/thread-index.ts";
import { CAUSE_LIMIT } from "../../../protocol/fields.ts";
import { clip } from "../../../protocol/text.ts";
import { Audiences, parseWords, wordsNotIn } from "../../threads/edge/api.ts";
import { LAST_ANSWER, type Lookup, type LookupOutcome, type Part, queries } from "../contract.ts";
import { queryMachine, searchMachines } from "./machines.ts";

const THREADS_SHOWN = 20;

/** It is the same for a thread that does not exist, so that it tells nothing about a private one. */
const OUT_OF_REACH = "Only public threads of this project in this channel can be read, and that is not one of them.";

/** The thread whose pi asks, and the person for whom it works. */
export interface Reader {
  readonly threadId: string;
  readonly parentId: string | null;
  readonly project: string;
  readonly userId: string;
}

function found(fields: object): LookupOutcome {
  return { kind: "found", json: JSON.stringify(fields) };
}

function describe({ summary: { threadId, title, state }, activeAt }: IndexedThread): object {
  return { thread: threadId, title, state, lastActive: new Date(activeAt).toISOString() };
}

export class Lookups extends HubPart {
  static readonly id = "lookups";
  readonly #hub: FeatureHub;

  constructor(hub: FeatureHub) {
    super();
    this.#hub = hub;
  }

  async lookUp(reader: Reader, lookup: Lookup): Promise<LookupOutcome> {
    if (reader.parentId === null)
      return { kind: "refused", cause: "This is a DM, which has no channel whose threads could be read." };
    const { rows } = this.#hub.use(ThreadIndex).list();
    const own = rows.find(({ summary }) => summary.threadId === reader.threadId);
    const projects = [reader.project, ...(own ? projectsOf(own) : [])].filter(Boolean);
    const machines = this.#hub.use(Machines).list();
    const admitting = new Set(machines.filter((machine) => admits(machine, reader.userId)).map(({ id }) => id));
    const neighbours = rows
      .filter((row) => {
        const { threadId, parentId, machineId, state } = row.summary;
        const isWanted = lookup.kind === "read" ? threadId === lookup.threadId : threadId !== reader.threadId;
        const isNear = parentId === reader.parentId && projectsOf(row).some((name) => projects.includes(name));
        return isWanted && isNear && state !== "deleted" && admitting.has(machineId ?? "");
      })
      .sort((a, b) => b.activeAt - a.activeAt);
    const audiences = this.#hub.use(Audiences);
    await audiences.learn(neighbours.map(({ summary }) => summary));
    const threads = neighbours.filter(({ summary }) => audiences.find(summary)?.isPublic);
    const unknown = neighbours.filter(({ summary }) => !audiences.find(summary)).length;
    const gaps = unknown > 0 ? ["Discord has yet to say which threads are public. Try again in a moment."] : [];
    if (lookup.kind === "search") return this.#search(reader, threads, lookup.query, gaps);
    if (threads[0]) return this.#read(reader, threads[0], lookup.part);
    return gaps[0] ? { kind: "failed", cause: gaps[0] } : { kind: "refused", cause: OUT_OF_REACH };
  }

  async #search({ userId }: Reader, rows: IndexedThread[], query: string, gaps: string[]): Promise<LookupOutcome> {
    const words = parseWords(query);
    if (words.length === 0) return { kind: "failed", cause: "Give a `query`: the words that a thread must have." };
    const threads = rows.map(({ summary: { threadId, machineId, title } }) => ({
      threadId,
      machineId,
      required: wordsNotIn(title, words),
    }));
    const findings = await searchMachines(this.#hub, { userId, words, threads });
    const matching = rows.filter(
      ({ summary }, at) => findings.matches.has(summary.threadId) || threads[at]?.required.length === 0,
    );
    const incomplete = [...gaps, ...findings.gaps];
    return found({
      total: matching.length,
      threads: matching
        .slice(0, THREADS_SHOWN)
        .map((row) => ({ ...describe(row), ...findings.matches.get(row.summary.threadId) })),
      ...(incomplete.length > 0 && { incomplete }),
    });
  }

  async #read({ userId }: Reader, row: IndexedThread, part: Part): Promise<LookupOutcome> {
    const { threadId, machineId } = row.summary;
    const to = { machineId: machineId ?? "", threadId, userId };
    const outcome = await queryMachine(this.#hub, to, queries["read-conversation"], { part });
    if (outcome.kind === "failed")
      return { kind: "failed", cause: clip(`That thread cannot be read now: ${outcome.cause}`, CAUSE_LIMIT) };
    const { messages, pageCount } = outcome.result;
    if (part === LAST_ANSWER) return found({ ...describe(row), lastAnswer: messages[0]?.text ?? null });
    if (part > pageCount) return { kind: "failed", cause: `That thread's last page is ${pageCount}.` };
    return found({ ...describe(row), ...(pageCount > 1 && { page: part, lastPage: pageCount }), messages });
  }
}
