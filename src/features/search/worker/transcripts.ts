/**
 * A thread's transcript has what its session files say that people wrote and pi answered, with secrets hidden. It is
 * stored, because the session files are too large to read for each search, and because a secret must stay hidden after
 * the machine has stopped knowing it.
 */
import { createReadStream, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import * as v from "valibot";
import { writeFileAtomic } from "../../../host/atomic-file.ts";
import type { Home } from "../../../host/home.ts";
import { entriesOf, inspect } from "../../../host/paths.ts";
import { readRecordIfIntact } from "../../../host/workspace-records.ts";
import { registerValues } from "../../../worker/secrets/known.ts";
import { redact } from "../../../worker/secrets/redact.ts";
import { ProjectSecrets } from "../../../worker/secrets/sources.ts";
import {
  COPY_ENTRY_TYPE,
  endsTurn,
  HANDOFF_ENTRY_TYPE,
  isSystemMessage,
  messageIdOf,
  ownTextOf,
  type SessionEntry,
  textOf,
} from "../../../worker/session/recorded-events.ts";
import type { MovedState } from "../../move/worker/api.ts";

const NEWLINE = 0x0a;
const ORPHAN_KEPT_MS = 60 * 60_000;

const messageSchema = v.object({
  /** The id of its entry in the session file. */
  id: v.string(),
  speaker: v.picklist(["user", "pi"]),
  text: v.string(),
  /** It is an answer with which pi ended a turn. */
  isFinal: v.optional(v.boolean()),
});
type StoredMessage = v.InferOutput<typeof messageSchema>;

const sessionSchema = v.object({
  name: v.string(),
  /** These three are the file's when it was read. A file with another inode was replaced, and is read from its start. */
  inode: v.number(),
  size: v.number(),
  changedAt: v.number(),
  /** The number of bytes up to the end of the last whole line. */
  offset: v.number(),
  /** The latest turns were in pi's terminal. */
  isInTerminal: v.boolean(),
  messages: v.array(messageSchema),
});
type StoredSession = v.InferOutput<typeof sessionSchema>;
type SessionFile = Pick<StoredSession, "name" | "inode" | "size" | "changedAt">;

const transcriptSchema = v.pipe(v.string(), v.parseJson(), v.object({ sessions: v.array(sessionSchema) }));

function folderOf({ root }: Home): string {
  return join(root, "transcripts");
}

function transcriptFile(home: Home, threadId: string): string {
  return join(folderOf(home), `${threadId}.json`);
}

/** A transcript that is missing or damaged is built again. */
function readStored(home: Home, threadId: string): StoredSession[] {
  try {
    return v.parse(transcriptSchema, readFileSync(transcriptFile(home, threadId), "utf8")).sessions;
  } catch {
    return [];
  }
}

/** The names of each thread's session files, the oldest first. A thread gets another with each `/clear`. */
export function listSessionFiles(home: Home): Map<string, string[]> {
  const files = entriesOf(home.sessions).flatMap(({ name }) => {
    const [, threadId, session] = /^(\d+)-(\d+)\.jsonl$/.exec(name) ?? [];
    return threadId ? { name, threadId, session: Number(session) } : [];
  });
  const byThread = Map.groupBy(
    files.sort((a, b) => a.session - b.session),
    ({ threadId }) => threadId,
  );
  return new Map([...byThread].map(([threadId, own]) => [threadId, own.map(({ name }) => name)]));
}

/** Removes the transcripts of the threads whose session files were deleted. A new one may be of a thread that is arriving. */
export function removeOrphans(home: Home): void {
  const existing = listSessionFiles(home);
  for (const { name } of entriesOf(folderOf(home))) {
    const file = join(folderOf(home), name);
    const isOld = Date.now() - (inspect(file)?.mtimeMs ?? 0) > ORPHAN_KEPT_MS;
    if (isOld && !existing.has(name.replace(/\..*/, ""))) rmSync(file, { force: true });
  }
}

function describeFiles(home: Home, names: readonly string[]): SessionFile[] {
  return names.flatMap((name) => {
    const stats = statSync(join(home.sessions, name), { throwIfNoEntry: false });
    return stats ? { name, inode: stats.ino, size: stats.size, changedAt: stats.mtimeMs } : [];
  });
}

function isCurrent(stored: SessionFile | undefined, { name, inode, size, changedAt }: SessionFile): boolean {
  return stored?.name === name && stored.inode === inode && stored.size === size && stored.changedAt === changedAt;
}

/** Returns null if the transcript has to be updated first. `names` are those of the thread's session files. */
export function readIfCurrent(home: Home, threadId: string, names: readonly string[]): StoredMessage[] | null {
  const [files, stored] = [describeFiles(home, names), readStored(home, threadId)];
  const isWhole = files.length === stored.length && files.every((file, at) => isCurrent(stored[at], file));
  return isWhole ? stored.flatMap(({ messages }) => messages) : null;
}

/**
 * Adds what is new in the session files, and returns all messages. `knowsSecrets` says that the thread's session process
 * has just reported the secrets in its folders. Two updates that overlap each write a transcript that is true to its sizes.
 */
export async function updateTranscript(
  home: Home,
  threadId: string,
  names: readonly string[],
  knowsSecrets: boolean = false,
): Promise<StoredMessage[]> {
  const [files, stored] = [describeFiles(home, names), readStored(home, threadId)];
  const record = knowsSecrets ? null : readRecordIfIntact(home, threadId);
  if (record) registerValues(new ProjectSecrets(record, home.root).read(true), "project");
  // A file that was repaired or came from another machine has the same entries, whose secrets may be unknown by now.
  const earlier = new Map(stored.flatMap(({ messages }) => messages).map(({ id, text }) => [id, text]));
  const sessions: StoredSession[] = [];
  for (const file of files) {
    const known = stored.find(
      ({ name, inode, size }) => name === file.name && inode === file.inode && size <= file.size,
    );
    sessions.push(known && isCurrent(known, file) ? known : await readSession(home, file, known, earlier));
  }
  if (sessions.length > 0) writeFileAtomic(transcriptFile(home, threadId), JSON.stringify({ sessions }), false);
  return sessions.flatMap(({ messages }) => messages);
}

/** A transcript moves with its thread, because the other machine does not know the secrets that this one has hidden. */
export const movedTranscript: MovedState = {
  name: "transcript",
  async read(home, threadId) {
    await updateTranscript(home, threadId, listSessionFiles(home).get(threadId) ?? []);
    const sessions = readStored(home, threadId);
    for (const message of sessions.flatMap(({ messages }) => messages)) {
      // A secret may have become known since the message was added.
      message.text = redact(message.text);
      // The supervisor serves other threads meanwhile.
      await nextTurn();
    }
    return JSON.stringify({ sessions });
  },
  async write(home, threadId, text) {
    // No file has this inode, so the session files that arrive are read from their start.
    const sessions = v.parse(transcriptSchema, text).sessions.map((session) => ({ ...session, inode: -1 }));
    writeFileAtomic(transcriptFile(home, threadId), JSON.stringify({ sessions }));
  },
  remove: (home, threadId) => rmSync(transcriptFile(home, threadId), { force: true }),
};

async function readSession(
  home: Home,
  file: SessionFile,
  known: StoredSession | undefined,
  earlier: ReadonlyMap<string, string>,
): Promise<StoredSession> {
  const session: StoredSession = { offset: 0, isInTerminal: false, messages: [], ...known, ...file };
  let unfinished: Buffer[] = [];
  for await (const chunk of createReadStream(join(home.sessions, file.name), { start: session.offset })) {
    const bytes = chunk as Buffer;
    const end = bytes.lastIndexOf(NEWLINE) + 1;
    if (end > 0) {
      const lines = Buffer.concat([...unfinished, bytes.subarray(0, end)]);
      for (const line of lines.toString().split("\n")) addLine(session, line, earlier);
      session.offset += lines.length;
      unfinished = [];
    }
    unfinished.push(bytes.subarray(end));
  }
  return session;
}

function addLine(session: StoredSession, line: string, earlier: ReadonlyMap<string, string>): void {
  try {
    const message = line === "" ? null : applyEntry(session, JSON.parse(line) as SessionEntry);
    if (message?.text)
      session.messages.push({ ...message, text: earlier.get(message.id) ?? redact(message.text).normalize() });
  } catch {
    // pi skips a damaged line too.
  }
}

/** Returns the entry's message, if it was part of this thread. The thread's readers must not get anything else. */
function applyEntry(session: StoredSession, entry: SessionEntry): StoredMessage | null {
  // A history that was copied into the thread can come from a private thread, or from pi's terminal.
  if (entry.type === "custom_message" && entry.customType === COPY_ENTRY_TYPE) {
    session.messages = [];
    session.isInTerminal = false;
  }
  if (entry.type === "custom" && entry.customType === HANDOFF_ENTRY_TYPE) session.isInTerminal = true;
  if (entry.type !== "message") return null;
  const { id, message } = entry;
  if (message.role === "user" && messageIdOf(message) !== undefined) {
    session.isInTerminal = false;
    return isSystemMessage(entry) ? null : { id, speaker: "user", text: ownTextOf(message) };
  }
  if (message.role !== "assistant" || session.isInTerminal) return null;
  if (endsTurn(message)) return { id, speaker: "pi", text: textOf(message), isFinal: true };
  return message.stopReason === "toolUse" ? { id, speaker: "pi", text: textOf(message) } : null;
}
