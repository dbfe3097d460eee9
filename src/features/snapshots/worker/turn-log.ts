/**
 * The turns of a thread's history, which snapshots belong to each of its messages, and which undos can still be taken
 * back.
 */
import { rmSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import type { Home } from "../../../host/home.ts";
import { readStored } from "../../../host/workspace-records.ts";
import { isSystemMessage, type SessionEntry, STEER_FIELD } from "../../../worker/session/recorded-events.ts";
import type { SnapshotRepository } from "./repository.ts";
import { snapshotSchema, type Span, spanSchema } from "./snapshots.ts";

/** Snapshots are pruned a day after this, unless they take too much room. */
const KEPT_MS = 29 * 24 * 60 * 60_000;
const SEGMENTS_KEPT = 1_000;
const RESTORATIONS_KEPT = 20;

const paths = v.pipe(v.array(v.string()), v.readonly());

/**
 * A time during which pi or a job could write. `entryId` is the session entry of the last user message before it. `after` is null
 * until it has ended.
 */
const segmentSchema = v.object({
  at: v.number(),
  entryId: v.string(),
  ...spanSchema.entries,
  after: v.nullable(snapshotSchema),
  endedAt: v.optional(v.number()),
  /** See `Writer`. */
  written: v.optional(paths),
  hasCommands: v.optional(v.boolean(), true),
  /** A person's command ran at the same time, or the segment lasted from a crash until the restart. */
  hasOtherWriter: v.optional(v.boolean()),
  /** It is that of a job such as Commit, not of a run. */
  isJob: v.optional(v.boolean()),
});
export type Segment = v.InferOutput<typeof segmentSchema>;

/** A sentence that ends in a list. */
const noteSchema = v.object({ lead: v.string(), names: paths });
export type Note = v.InferOutput<typeof noteSchema>;

const outcomeSchema = v.object({
  messageCount: v.number(),
  firstText: v.string(),
  files: v.array(v.object({ path: v.string(), how: v.picklist(["restored", "deleted", "merged", "mode"]) })),
  gitChanges: v.optional(paths, []),
  remarks: v.optional(v.array(noteSchema), []),
  notes: v.array(v.string()),
});
export type Outcome = v.InferOutput<typeof outcomeSchema>;

/** An undo, a redo or the revert of a file. `id` is its job's. */
const restorationSchema = v.object({
  at: v.number(),
  id: v.string(),
  state: v.picklist(["applying", "done", "taken-back"]),
  /** Null if nothing in the folder was changed. */
  change: v.nullable(v.object({ from: v.string(), to: v.string() })),
  /** The names of the folder's states before and after. */
  states: v.optional(v.object({ from: v.string(), to: v.string() })),
  pulls: spanSchema.entries.pulls,
  /** The files that had someone else's uncommitted changes before. */
  foreign: v.optional(paths),
  /** The session entry at which the conversation ended before. Null if the conversation was not moved. */
  anchorId: v.nullable(v.string()),
  /** The id of the restoration that this one takes back. */
  reverses: v.optional(v.string()),
  outcome: outcomeSchema,
});
export type Restoration = v.InferOutput<typeof restorationSchema>;

const logSchema = v.object({ segments: v.array(segmentSchema), restorations: v.array(restorationSchema) });

function logFile(home: Home, threadId: string): string {
  return join(home.turns, `${threadId}.json`);
}

export function removeTurnLog(home: Home, threadId: string): void {
  rmSync(logFile(home, threadId), { force: true });
}

export class TurnLog {
  readonly #file: string;
  #log: v.InferOutput<typeof logSchema>;

  /** A damaged log counts as empty. Undo then says that it has no snapshot of the earlier turns. */
  constructor(home: Home, threadId: string) {
    this.#file = logFile(home, threadId);
    try {
      this.#log = readStored(this.#file, logSchema) ?? { segments: [], restorations: [] };
    } catch {
      this.#log = { segments: [], restorations: [] };
    }
  }

  get segments(): readonly Segment[] {
    return this.#log.segments.filter(isKept);
  }

  get restorations(): readonly Restoration[] {
    return this.#log.restorations.filter(isKept);
  }

  setSegments(segments: readonly Segment[]): void {
    this.#log = { ...this.#log, segments: segments.slice(-SEGMENTS_KEPT) };
    writeFileAtomic(this.#file, JSON.stringify(this.#log), false);
  }

  /** It is flushed to the disk, because recovery from a crash depends on it. */
  setRestorations(restorations: readonly Restoration[]): void {
    this.#log = { ...this.#log, restorations: restorations.slice(-RESTORATIONS_KEPT) };
    writeFileAtomic(this.#file, JSON.stringify(this.#log));
  }
}

function isKept({ at }: { readonly at: number }): boolean {
  return Date.now() - at < KEPT_MS;
}

export function isUserMessage(entry: SessionEntry): boolean {
  return entry.type === "message" && entry.message.role === "user";
}

function startsTurn(entry: SessionEntry): boolean {
  return entry.type === "message" && isUserMessage(entry) && !isSystemMessage(entry) && !(STEER_FIELD in entry.message);
}

/**
 * A turn begins with a person's message that starts a run, and includes the steers and the requests to go on that
 * follow it. Returns the entries of the turn that begins with the entry `firstId`, or of the last turn. It is empty if there is
 * none.
 */
export function findTurn(branch: readonly SessionEntry[], firstId: string = ""): SessionEntry[] {
  const start = branch.findLastIndex((entry) => (firstId ? entry.id === firstId : startsTurn(entry)));
  const end = branch.findIndex((entry, index) => index > start && startsTurn(entry));
  return start < 0 ? [] : branch.slice(start, end < 0 ? undefined : end);
}

export type RecordedSpan = Span & Pick<Segment, "isJob">;

/** The segments of these entries that have ended, oldest first. */
export function spansOf(segments: readonly Segment[], entries: readonly SessionEntry[]): RecordedSpan[] {
  const ids = new Set(entries.map(({ id }) => id));
  return segments.flatMap(({ after, ...segment }) => (after && ids.has(segment.entryId) ? { ...segment, after } : []));
}

/** The segments whose snapshots have not been pruned. */
export async function keptSegments(
  repository: SnapshotRepository | null,
  segments: readonly Segment[],
): Promise<Segment[]> {
  const treesOf = ({ before, after }: Segment): string[] => [before.tree, after?.tree ?? before.tree];
  const missing = segments.length > 0 ? await repository?.findMissing(segments.flatMap(treesOf)) : null;
  return segments.filter((segment) => !treesOf(segment).some((tree) => missing?.has(tree)));
}

/** Whether a tool may have written files after one of these messages, although that message has no snapshots. */
export function lacksSnapshots(
  segments: readonly Segment[],
  entries: readonly SessionEntry[],
  readOnlyTools: readonly string[],
): boolean {
  const covered = new Set(segments.flatMap(({ entryId, isJob }) => (isJob ? [] : entryId)));
  let isCovered = true;
  return entries.some((entry) => {
    if (isUserMessage(entry)) isCovered = covered.has(entry.id);
    if (isCovered || entry.type !== "message" || entry.message.role !== "toolResult") return false;
    return !entry.message.isError && !readOnlyTools.includes(entry.message.toolName);
  });
}
