/** What the supervisor does with a thread's files in the home, while no session process has them. */
import { existsSync } from "node:fs";
import { open } from "node:fs/promises";
import { type Home, sessionFile } from "../../host/home.ts";
import { readRecord, type WorkspaceRecord, writeRecord } from "../../host/workspace-records.ts";
import { type Position, START_POSITION } from "../../protocol/events.ts";
import { registerValues } from "../secrets/known.ts";
import { ProjectSecrets } from "../secrets/project-secrets.ts";
import type { SessionEntry } from "../session/recorded-events.ts";
import { journalOf } from "./journal.ts";
import { renumberSessions } from "./renumber.ts";
import { type Replay, replayOf, withoutContent } from "./replay.ts";
import type { SessionFiles } from "./session-relay.ts";

export function sessionFilesOf(home: Home, threadId: string): SessionFiles {
  async function replay(session: number, after: Position | null): Promise<Replay> {
    if (after === null) renumberSessions(home, threadId, session);
    const found = replayOf(await readEntries(sessionFile(home, threadId, session), after?.[0] ?? Infinity), after);
    // After a restart of the worker, no session process has yet reported the secrets that an answer may repeat.
    const record = found.events.some(({ kind }) => kind !== "read") ? readRecordIfIntact(home, threadId) : null;
    if (record) registerValues(new ProjectSecrets(record, home.root).read(true), "project");
    return found;
  }
  return {
    journal: journalOf(home, threadId),
    replay(session, after, done): void {
      // The file is missing, or else opening the session will fail too, and each message then fails with the cause.
      const nothing = (): Replay => ({ events: [], at: after ?? START_POSITION, finished: false, readIds: [] });
      void replay(session, after).catch(nothing).then(done);
    },
    findRemovedBranch(): string | undefined {
      const worktree = readRecordIfIntact(home, threadId)?.worktree;
      return worktree && !existsSync(worktree.path) ? worktree.branch : undefined;
    },
    clear(): void {
      try {
        const record = readRecord(home, threadId);
        if (record && record.session !== null) writeRecord(home, threadId, { ...record, session: null });
      } catch {
        // The record is rebuilt when the next session opens.
      }
    },
  };
}

function readRecordIfIntact(home: Home, threadId: string): WorkspaceRecord | null {
  try {
    return readRecord(home, threadId);
  } catch {
    return null;
  }
}

/**
 * Numbers the entries as pi does, which skips the header and any malformed line. The file is read as a stream, so that
 * a long one does not hold up other threads. Entries before number `wholeFrom` lose their content.
 */
async function readEntries(path: string, wholeFrom: number): Promise<SessionEntry[]> {
  const entries: SessionEntry[] = [];
  for await (const lines of splitLines((await open(path)).createReadStream({ encoding: "utf8" })))
    for (const entry of lines.map(parseEntry))
      if (entry) entries.push(entries.length + 1 < wholeFrom ? withoutContent(entry) : entry);
  return entries;
}

/** Node's readline also splits at U+2028, which JSON leaves unescaped inside a string. */
async function* splitLines(chunks: AsyncIterable<string>): AsyncIterable<string[]> {
  let unfinished = "";
  for await (const chunk of chunks) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield lines;
  }
  yield [unfinished];
}

function parseEntry(line: string): SessionEntry | null {
  try {
    const entry = JSON.parse(line) as SessionEntry | { type: "session" };
    return entry.type === "session" ? null : entry;
  } catch {
    return null;
  }
}
