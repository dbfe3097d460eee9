/** Finds what other threads did in a shared folder while a thread was writing there. Their turn logs record that. */
import { join } from "node:path";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { type Home, nameFor } from "../../host/home.ts";
import { entriesOf, inspect } from "../../host/paths.ts";
import type { SnapshotRepository } from "../git/snapshot-repository.ts";
import { listUpdates } from "../git/versions.ts";
import { TurnLog } from "../undo/turn-log.ts";
import type { ConcurrentWriter } from "./ownership.ts";

/** A thread that has not begun or ended a run for this long is taken to have crashed. */
const LONGEST_RUN_MS = 24 * 60 * 60_000;

/** It has an empty file for each thread that has written in the project's folder. */
function writersFolder(home: Home, repository: SnapshotRepository): string {
  return join(home.turns, "writers", nameFor(repository.folder));
}

export function registerWriter(home: Home, repository: SnapshotRepository, threadId: string): void {
  writeFileAtomic(join(writersFolder(home, repository), threadId), "", false);
}

/** The thread began to write at `since`, and `tree` is the folder as it is now. */
export async function findConcurrentWriters(
  { home, threadId }: { readonly home: Home; readonly threadId: string },
  repository: SnapshotRepository,
  since: number,
  tree: string,
): Promise<ConcurrentWriter[]> {
  const folder = writersFolder(home, repository);
  const changedBetween = async (from: string, to: string): Promise<string[]> =>
    (await listUpdates(repository, from, to).catch(() => [])).map(({ path }) => path);
  const found: ConcurrentWriter[] = [];
  for (const { name } of entriesOf(folder)) {
    if (name === threadId || (inspect(join(folder, name))?.mtimeMs ?? 0) < since - LONGEST_RUN_MS) continue;
    const { segments, restorations } = new TurnLog(home, name);
    for (const { at, endedAt = 0, before, after, written = [], hasCommands } of segments) {
      if (after && endedAt <= since) continue;
      const changed = hasCommands && at > since ? await changedBetween(before.tree, after?.tree ?? tree) : [];
      found.push({ beganLater: at > since, written, hasCommands, changed });
    }
    for (const { at, change } of restorations)
      if (at > since && change)
        found.push({
          beganLater: true,
          written: [],
          hasCommands: true,
          changed: await changedBetween(change.from, change.to),
        });
  }
  return found;
}
