/**
 * Decides what a Thread has to be told from pi's session file, which is the truth about what pi read and answered
 * before its process ended. It does no I/O and keeps no timer.
 */
import {
  type Checkpoint,
  type DoneMessage,
  IDS_REMEMBERED,
  isAfter,
  type Position,
  type RecordedEvent,
  START_POSITION,
} from "../../protocol/events.ts";
import type { Submit, Welcome } from "../../protocol/frames.ts";
import type { DriverEvent, DriverOutput } from "../session/pi-adapter.ts";
import {
  COPY_ENTRY_TYPE,
  endsTurn,
  type EntryReader,
  HANDOFF_ENTRY_TYPE,
  messageIdOf,
  previousMessage,
  recordedEventsOf,
  type SessionEntry,
} from "../session/recorded-events.ts";

export interface Replay {
  /** The events after the requested position. */
  readonly events: readonly RecordedEvent[];
  /** The position of the end of the session file. */
  readonly at: Position;
  /** The session file ends in a complete answer. */
  readonly finished: boolean;
  /** The ids of all messages in the file. */
  readonly readIds: readonly string[];
}

/** If `after` is null, no events are returned. */
export function replayOf(
  entries: readonly SessionEntry[],
  after: Position | null,
  readers: readonly EntryReader[],
): Replay {
  const last = previousMessage(entries, entries.length);
  const isFromTerminal = markTerminalEntries(entries);
  const copied = entries.findLastIndex((entry) => "customType" in entry && entry.customType === COPY_ENTRY_TYPE);
  const isOwn = ({ at: [entry] }: RecordedEvent): boolean => entry > copied && !isFromTerminal[entry - 1];
  return {
    events: after ? eventsAfter(entries, after, readers).filter(isOwn) : [],
    at: [entries.length, Number.MAX_SAFE_INTEGER],
    finished: last?.role === "assistant" && endsTurn(last),
    readIds: entries.flatMap((entry) => (entry.type === "message" && messageIdOf(entry.message)) || []),
  };
}

const NO_CONTENT = { content: undefined, details: undefined, data: undefined, summary: undefined };

/** Keeps only what `replayOf` reads of an entry before the requested position, so that a long file takes little memory. */
export function withoutContent(entry: SessionEntry, readers: readonly EntryReader[]): SessionEntry {
  if (readers.some((reader) => reader.isReadLater(entry))) return entry;
  const strip = (value: object): object => ({ ...value, ...NO_CONTENT });
  return (entry.type === "message" ? { ...entry, message: strip(entry.message) } : strip(entry)) as SessionEntry;
}

function eventsAfter(
  entries: readonly SessionEntry[],
  after: Position,
  readers: readonly EntryReader[],
): RecordedEvent[] {
  const [entry, piece] = after;
  return recordedEventsOf(entries, Math.max(0, entry - 1), readers).flatMap((event): RecordedEvent[] => {
    if (isAfter(event.at, after)) return [event];
    // The Thread may have only the first pieces of this answer.
    return event.kind === "answer" ? [{ ...event, at: [entry, piece + 1] }] : [];
  });
}

/**
 * Returns, for each entry, whether pi's terminal wrote it. The user has seen those entries there, so they are not
 * replayed. They reach from a hand-off entry to the next message that came from the thread.
 */
function markTerminalEntries(entries: readonly SessionEntry[]): boolean[] {
  let isFromTerminal = false;
  return entries.map((entry) => {
    if (entry.type === "custom" && entry.customType === HANDOFF_ENTRY_TYPE) isFromTerminal = true;
    else if (entry.type === "message" && messageIdOf(entry.message) !== undefined) isFromTerminal = false;
    return isFromTerminal;
  });
}

/**
 * What the machine remembers of a thread in case the edge forgets: the Thread's latest checkpoint, and the ids of the
 * messages that pi is done with. pi's session file does not have the commands, nor the messages from before `/clear`.
 */
export interface Journal {
  read(): { readonly checkpoint: Checkpoint | null; readonly done: readonly DoneMessage[] };
  append(entry: Checkpoint | DoneMessage): void;
}

export interface StoredProgress {
  readonly journal: Journal;
  replay(session: number, after: Position | null, done: (replay: Replay) => void): void;
}

/** Follows how much of the session file the Thread has been told, and which messages pi is done with. */
export class SessionProgress {
  readonly #files: StoredProgress;
  readonly #output: DriverOutput;
  readonly #onRecovered: () => void;
  #isRecovering = true;
  #session = 0;
  /** How much of the session file has been reported. */
  #position = START_POSITION;
  /** The messages that pi has read or handled. It never gets one of them again, whatever the Thread has forgotten. */
  readonly #done = new Map<string, DoneMessage>();

  constructor(files: StoredProgress, output: DriverOutput, onRecovered: () => void) {
    this.#files = files;
    this.#output = output;
    this.#onRecovered = onRecovered;
  }

  get isRecovering(): boolean {
    return this.#isRecovering;
  }

  /**
   * Reports what the Thread lacks. A Thread with no stream has never had a worker. Anything in the session file was then
   * shown through another edge, and is not reported again.
   */
  start({ stream, eventAt, ...known }: Welcome): void {
    const { checkpoint, done } = this.#files.journal.read();
    const forgotten = stream !== null && checkpoint && checkpoint.at > eventAt ? checkpoint : null;
    const { session, position } = forgotten ?? known;
    for (const message of done) this.#done.set(message.id, message);
    this.#session = session;
    this.#replay(stream === null ? null : position, forgotten);
  }

  /** Reports what a process that has died wrote to the session file, and did not report itself. */
  recover(): void {
    this.#replay(this.#position, null);
  }

  /** After a crash, the Thread knows that a command may have run, and the driver decides whether it is repeated. */
  findDone({ id, isRetry }: Submit): DoneMessage | undefined {
    const done = this.#done.get(id);
    return isRetry && !done?.wasRead ? undefined : done;
  }

  /** Call this with each message that a process is sent. */
  onSubmitted({ session }: Submit): void {
    if (session !== this.#session) [this.#session, this.#position] = [session, START_POSITION];
  }

  /** Call this with each event that a process reports. */
  onEvent(event: DriverEvent): void {
    // An answer comes whole, however many pieces it is later split into.
    if ("at" in event) this.#position = event.kind === "answer" ? [event.at[0], Number.MAX_SAFE_INTEGER] : event.at;
    if (event.kind === "read" || event.kind === "handled")
      this.#markDone({ id: event.id, wasRead: event.kind === "read" });
  }

  #markDone(message: DoneMessage): void {
    this.#done.set(message.id, message);
    this.#files.journal.append(message);
  }

  #replay(after: Position | null, forgotten: Checkpoint | null): void {
    this.#isRecovering = true;
    this.#output.flush();
    this.#files.replay(this.#session, after, ({ events, at, finished, readIds }) => {
      for (const id of readIds) this.#done.set(id, { id, wasRead: true });
      if (forgotten)
        this.#output.emit({
          kind: "rewound",
          checkpoint: forgotten,
          done: [...this.#done.values()].slice(-IDS_REMEMBERED),
        });
      for (const event of events) if (event.kind === "read") this.#markDone({ id: event.id, wasRead: true });
      for (const event of events) this.#output.emit(event);
      this.#output.emit({ kind: "recovered", at, finished });
      this.#position = at;
      this.#isRecovering = false;
      this.#onRecovered();
    });
  }
}
