/**
 * The edge numbers a thread's sessions. When a thread moves to a new edge, the numbers start again, and the first one
 * may belong to a session file that was cleared long ago.
 */
import { readdirSync, renameSync } from "node:fs";
import { basename, join } from "node:path";
import { type Home, sessionFile } from "../../host/home.ts";
import { readRecordOrSetAside, writeRecord } from "../../host/workspace-records.ts";

/**
 * Renames the thread's current session file to the number `session`, and adds a timestamp to the names of the others.
 */
export function renumberSessions(home: Home, threadId: string, session: number): void {
  const record = readRecordOrSetAside(home, threadId);
  if (!record || record.session === session) return;
  const current = record.session === null ? null : basename(sessionFile(home, threadId, record.session));
  const names = readdirSync(home.sessions).filter((name) => name.startsWith(`${threadId}-`) && name.endsWith(".jsonl"));
  for (const name of names.filter((each) => each !== current))
    renameSync(join(home.sessions, name), join(home.sessions, `${name}.${Date.now()}`));
  if (current === null) return;
  if (names.includes(current)) renameSync(join(home.sessions, current), sessionFile(home, threadId, session));
  writeRecord(home, threadId, { ...record, session });
}
