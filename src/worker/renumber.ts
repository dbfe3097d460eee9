/** A Thread counts its sessions itself, so a new edge starts again at a number whose file may be long cleared. */
import { readdirSync, renameSync } from "node:fs";
import { basename, join } from "node:path";
import { type Home, sessionFile } from "../host/home.ts";
import { readRecord, writeRecord } from "../host/workspace-records.ts";

/** Gives the thread's current history the new edge's number, and sets its earlier ones aside. */
export function renumber(home: Home, threadId: string, session: number): void {
  const record = readRecord(home, threadId);
  if (!record || record.session === session) return;
  const current = record.session === null ? null : basename(sessionFile(home, threadId, record.session));
  const names = readdirSync(home.sessions).filter((name) => name.startsWith(`${threadId}-`) && name.endsWith(".jsonl"));
  for (const name of names.filter((each) => each !== current))
    renameSync(join(home.sessions, name), join(home.sessions, `${name}.${Date.now()}`));
  if (current === null) return;
  if (names.includes(current)) renameSync(join(home.sessions, current), sessionFile(home, threadId, session));
  writeRecord(home, threadId, { ...record, session });
}
