/** What a machine remembers of a thread's moves, by which it recognises an order that is repeated or out of date. */
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import type { Home } from "../../../host/home.ts";
import { readStored } from "../../../host/workspace-records.ts";
import { reportSchema } from "../contract.ts";

const sentSchema = v.object({
  move: v.number(),
  /** A file that has changed since then is not in the archive. */
  packedAt: v.number(),
  /** The worktree's files that are not in the archive, and that nothing else could bring back. */
  ownFiles: v.array(v.string()),
});
export type Sent = v.InferOutput<typeof sentSchema>;

const progressSchema = v.object({
  /** The last move that has ended here. No earlier one is packed or received. */
  lastEnded: v.optional(v.number(), 0),
  /** The background commands that were ended for a move. It is stored first, because a second try finds none. */
  stopped: v.optional(v.object({ move: v.number(), commands: v.array(v.string()) })),
  /** The machine's copy of the thread was packed for this move. */
  sent: v.optional(sentSchema),
  /** The machine's copy of the thread comes from a move whose outcome it has not been told. `report` is set once it is whole. */
  arriving: v.optional(v.object({ move: v.number(), report: v.optional(reportSchema) })),
  /** The commit at which the thread's branch was last put in the user's repository, before the thread left. */
  published: v.optional(v.string(), ""),
});
export type Progress = v.InferOutput<typeof progressSchema>;

export function moveFolder(home: Home, threadId: string): string {
  return join(home.moves, threadId);
}

/** What pi is told before its first message after the move. */
export function arrivalNoteFile(home: Home, threadId: string): string {
  return join(moveFolder(home, threadId), "note.txt");
}

export function readProgress(home: Home, threadId: string): Progress {
  return readStored(join(moveFolder(home, threadId), "progress.json"), progressSchema) ?? v.parse(progressSchema, {});
}

export function updateProgress(home: Home, threadId: string, patch: Partial<Progress>): void {
  const progress = { ...readProgress(home, threadId), ...patch };
  writeFileAtomic(join(moveFolder(home, threadId), "progress.json"), JSON.stringify(progress));
}
