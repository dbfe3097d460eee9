/** Decides what a Thread has to be told from pi's session file, after the process that wrote the file has ended. */
import { isAfter, type Position, type RecordedEvent } from "../../protocol/events.ts";
import {
  COPY_ENTRY_TYPE,
  endsTurn,
  HANDOFF_ENTRY_TYPE,
  messageIdOf,
  previousMessage,
  recordedEventsOf,
  type SessionEntry,
} from "../session/recorded-events.ts";
import { cancelledBy, scheduledBy } from "../session/schedule-entries.ts";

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
export function replayOf(entries: readonly SessionEntry[], after: Position | null): Replay {
  const last = previousMessage(entries, entries.length);
  const isFromTerminal = markTerminalEntries(entries);
  const copied = entries.findLastIndex((entry) => "customType" in entry && entry.customType === COPY_ENTRY_TYPE);
  const isOwn = ({ at: [entry] }: RecordedEvent): boolean => entry > copied && !isFromTerminal[entry - 1];
  return {
    events: after ? eventsAfter(entries, after).filter(isOwn) : [],
    at: [entries.length, Number.MAX_SAFE_INTEGER],
    finished: last?.role === "assistant" && endsTurn(last),
    readIds: entries.flatMap((entry) => (entry.type === "message" && messageIdOf(entry.message)) || []),
  };
}

const NO_CONTENT = { content: undefined, details: undefined, data: undefined, summary: undefined };

/** Keeps only what `replayOf` reads of an entry before the requested position, so that a long file takes little memory. */
export function withoutContent(entry: SessionEntry): SessionEntry {
  // An undo after that position takes back what these entries did.
  if (scheduledBy(entry) || cancelledBy(entry) !== undefined) return entry;
  const strip = (value: object): object => ({ ...value, ...NO_CONTENT });
  return (entry.type === "message" ? { ...entry, message: strip(entry.message) } : strip(entry)) as SessionEntry;
}

function eventsAfter(entries: readonly SessionEntry[], after: Position): RecordedEvent[] {
  const [entry, piece] = after;
  return recordedEventsOf(entries, Math.max(0, entry - 1)).flatMap((event): RecordedEvent[] => {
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
