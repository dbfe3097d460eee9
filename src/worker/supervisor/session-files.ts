/** What the supervisor does with a thread's session files and its journal, while no session process has them. */
import { appendFileSync, mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { open } from "node:fs/promises";
import { basename, join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { type Home, sessionFile } from "../../host/home.ts";
import { readRecord, readRecordIfIntact, readRecordOrSetAside } from "../../host/workspace-records.ts";
import {
  type Checkpoint,
  checkpointSchema,
  type DoneMessage,
  doneMessageSchema,
  IDS_REMEMBERED,
  type Position,
  START_POSITION,
} from "../../protocol/events.ts";
import type { SupervisorFeatures } from "../feature-api/supervisor.ts";
import { registerValues } from "../secrets/known.ts";
import { ProjectSecrets } from "../secrets/sources.ts";
import type { JobOutput } from "../session/pi-adapter.ts";
import type { EntryReader, SessionEntry } from "../session/recorded-events.ts";
import { RecordStore } from "../workspace/record.ts";
import { type Journal, type Replay, replayOf, withoutContent } from "./session-progress.ts";
import type { SessionFiles } from "./session-relay.ts";

export function sessionFilesOf(home: Home, threadId: string, features: SupervisorFeatures): SessionFiles {
  const readers = features.entryReaders;
  async function replay(session: number, after: Position | null): Promise<Replay> {
    if (after === null) renumberSessions(home, threadId, session);
    const found = replayOf(
      await readEntries(sessionFile(home, threadId, session), after?.[0] ?? Infinity, readers),
      after,
      readers,
    );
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
    answerJob(job): JobOutput | undefined {
      const [type, answer] = [features.jobs.get(job.kind), features.jobsWithoutSession.get(job.kind)];
      const input = type && answer && v.safeParse(type.input, job);
      const result = input?.success ? answer?.(input.output, home, threadId) : undefined;
      return result === undefined ? undefined : { name: job.kind, result, upload: null };
    },
    clear(): void {
      try {
        const record = readRecord(home, threadId);
        if (record && record.session !== null) new RecordStore(home, threadId, record).setSession(null);
      } catch {
        // The record is rebuilt when the next session opens.
      }
    },
  };
}

/**
 * Numbers the entries as pi does, which skips the header and any malformed line. The file is read as a stream, so that
 * a long one does not hold up other threads. Entries before number `wholeFrom` lose their content.
 */
async function readEntries(path: string, wholeFrom: number, readers: readonly EntryReader[]): Promise<SessionEntry[]> {
  const entries: SessionEntry[] = [];
  for await (const lines of splitLines((await open(path)).createReadStream({ encoding: "utf8" })))
    for (const entry of lines.map(parseEntry))
      if (entry) entries.push(entries.length + 1 < wholeFrom ? withoutContent(entry, readers) : entry);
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

/** A longer journal is rewritten with only the lines that still count. */
const LINE_LIMIT = 4 * IDS_REMEMBERED;

const lineSchema = v.pipe(v.string(), v.parseJson(), v.union([doneMessageSchema, checkpointSchema]));

/** The journal only adds to pi's session file, so a line that cannot be read or written is skipped. */
export function journalOf(home: Home, threadId: string): Journal {
  const file = join(home.journals, `${threadId}.jsonl`);
  const toLine = (entry: Checkpoint | DoneMessage): string => `\n${JSON.stringify(entry)}`;
  let lineCount = 0;
  const journal: Journal = {
    read(): ReturnType<Journal["read"]> {
      const lines = attempt(() => readFileSync(file, "utf8").split("\n")) ?? [];
      const entries = lines
        .map((line) => v.safeParse(lineSchema, line))
        .flatMap((each) => (each.success ? each.output : []));
      const done = entries.filter((entry) => "id" in entry).slice(-IDS_REMEMBERED);
      const checkpoint = entries.findLast((entry) => "at" in entry) ?? null;
      const kept = checkpoint ? [...done, checkpoint] : done;
      if (lines.length > LINE_LIMIT) attempt(() => writeFileAtomic(file, kept.map(toLine).join("")));
      lineCount = lines.length > LINE_LIMIT ? kept.length : lines.length;
      attempt(() => mkdirSync(home.journals, { recursive: true, mode: 0o700 }));
      return { checkpoint, done };
    },
    append(entry): void {
      attempt(() => appendFileSync(file, toLine(entry)));
      if (++lineCount > LINE_LIMIT) journal.read();
    },
  };
  return journal;
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/**
 * The edge numbers a thread's sessions. When a thread moves to a new edge, the numbers start again, and the first one
 * may belong to a session file that was cleared long ago. Renames the thread's current session file to the number
 * `session`, and adds a timestamp to the names of the others.
 */
function renumberSessions(home: Home, threadId: string, session: number): void {
  const record = readRecordOrSetAside(home, threadId);
  if (!record || record.session === session) return;
  const current = record.session === null ? null : basename(sessionFile(home, threadId, record.session));
  const names = readdirSync(home.sessions).filter((name) => name.startsWith(`${threadId}-`) && name.endsWith(".jsonl"));
  for (const name of names.filter((each) => each !== current))
    renameSync(join(home.sessions, name), join(home.sessions, `${name}.${Date.now()}`));
  if (current === null) return;
  if (names.includes(current)) renameSync(join(home.sessions, current), sessionFile(home, threadId, session));
  new RecordStore(home, threadId, record).setSession(session);
}
