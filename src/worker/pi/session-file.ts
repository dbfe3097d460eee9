/** Opens pi's session file even if it is damaged, keeps a failed write from damaging it, and writes one from a copied history. */
import { copyFileSync, readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { open as openFile } from "node:fs/promises";
import type { SessionEntry, SessionManager } from "@earendil-works/pi-coding-agent";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { describeError } from "../../protocol/text.ts";
import { COPY_ENTRY_TYPE } from "../session/recorded-events.ts";
import { sdk } from "./sdk.ts";

/** A flush can hold up the next write, so it waits until pi has sent its request to the model. */
const FLUSH_DELAY_MS = 200;

interface OpenedFile {
  readonly manager: SessionManager;
  /** Says what was lost, or is null if nothing was. */
  readonly loss: string | null;
}

/** `knownEntries` is how many entries the Thread knows the file to have had. */
export function openSessionFile(path: string, sessions: string, folder: string, knownEntries: number): OpenedFile {
  const open = (): SessionManager => sdk.SessionManager.open(path, sessions, folder);
  let manager = openIfIntact(open);
  const gaps = manager ? 0 : repair(path, folder);
  manager ??= open();
  const kept = manager.getEntryCount();
  const lost = Math.max(gaps, knownEntries - kept);
  if (lost === 0) return { manager, loss: null };
  const loss =
    kept === 0
      ? "pi's session file is missing or unreadable, so pi remembers nothing of this thread. Tell it what it needs to know."
      : `pi's session file is damaged or out of date: ${lost} of its entries ${lost === 1 ? "is" : "are"} lost, and pi remembers the other ${kept}.`;
  return { manager, loss };
}

/** Each entry names the one before it. pi skips a bad line, and then silently forgets all that came before that line. */
function openIfIntact(open: () => SessionManager): SessionManager | null {
  try {
    const manager = open();
    return manager.getBranch()[0]?.parentId ? null : manager;
  } catch {
    return null;
  }
}

/** Links the readable entries to each other, and returns how many are lost. The original is kept beside the file. */
function repair(path: string, folder: string): number {
  copyFileSync(path, `${path}.damaged`);
  const text = readFileSync(path, "utf8");
  const parsed = sdk.parseSessionEntries(text).filter((entry) => typeof entry?.id === "string");
  const header = parsed.find(({ type }) => type === "session") ?? sdk.SessionManager.inMemory(folder).getHeader();
  const entries = parsed.filter((entry): entry is SessionEntry => entry.type !== "session");
  const ids = new Set(entries.map(({ id }) => id));
  const isOrphan = ({ parentId }: SessionEntry): boolean => parentId !== null && !ids.has(parentId);
  const linked = entries.map((entry, index) =>
    isOrphan(entry) ? { ...entry, parentId: entries[index - 1]?.id ?? null } : entry,
  );
  writeFileAtomic(path, [header, ...linked].map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  // A last line without its end was cut short by a crash, before anything in it was reported.
  return Math.max(entries.filter(isOrphan).length, text.split("\n").length - 1 - parsed.length);
}

/** pi never flushes its session file, so a power cut could take the last half minute of what was reported as read. */
export function flushAfterWrites(manager: SessionManager): void {
  const internals = manager as unknown as { _persist(entry: SessionEntry): void };
  const persist = internals._persist.bind(manager);
  let timer: NodeJS.Timeout | undefined;
  const flush = async (): Promise<void> => {
    timer = undefined;
    const file = await openFile(manager.getSessionFile() ?? "", "r");
    await file.sync().finally(() => file.close());
  };
  internals._persist = (entry) => {
    persist(entry);
    // There is no file before the first message, and a disk that fails is reported at the next write.
    timer ??= setTimeout(() => void flush().catch(() => {}), FLUSH_DELAY_MS).unref();
  };
}

/**
 * On a full disk, pi leaves half a line in the file, which would also make the next line unreadable. That is undone
 * before `report` is called. pi has no public hook for this: test/pi/internals.test.ts checks the one that is used.
 */
export function onWriteFailure(manager: SessionManager, report: (cause: string) => void): void {
  const internals = manager as unknown as { _persist(entry: SessionEntry): void };
  const persist = internals._persist.bind(manager);
  const path = manager.getSessionFile() ?? "";
  internals._persist = (entry) => {
    const size = statSync(path, { throwIfNoEntry: false })?.size;
    try {
      persist(entry);
    } catch (error) {
      report(`could not write its session file (${describeError(error)})`);
      if (size === undefined) rmSync(path, { force: true });
      else truncateSync(path, size);
      throw error;
    }
  };
}

/** Writes a session file that begins with the entries of another session, and tells the model so if there are any. */
export function writeCopy(path: string, folder: string, entries: readonly SessionEntry[]): void {
  const header = sdk.SessionManager.inMemory(folder).getHeader();
  const copy = sdk.SessionManager.inMemory(folder, undefined, [header, ...entries] as Parameters<
    typeof sdk.SessionManager.inMemory
  >[2]);
  const note = `This conversation was copied into a new thread, whose working directory is ${folder}. Any task that was under way goes on elsewhere: do only what you are asked from here on.`;
  if (entries.length > 0) copy.appendCustomMessageEntry(COPY_ENTRY_TYPE, note, false);
  writeFileAtomic(path, [header, ...copy.getEntries()].map((entry) => `${JSON.stringify(entry)}\n`).join(""));
}
