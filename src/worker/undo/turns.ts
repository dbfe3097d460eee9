/**
 * Finds turns in a session's history. A turn begins with a person's message that starts a run, and includes the steers
 * and the requests to go on that follow it.
 */
import type { SnapshotRepository } from "../git/snapshot-repository.ts";
import type { Span } from "../git/snapshots.ts";
import { isSystemMessage, type SessionEntry, STEER_FIELD, textOf } from "../session/recorded-events.ts";
import type { Segment } from "./turn-log.ts";

/** Any other tool may run or write something. codemode is listed because each tool call that it makes counts separately. */
export const READ_ONLY_TOOLS = ["read", "grep", "find", "ls", "send_file", "schedule", "tool_search", "codemode"];

export function isUserMessage(entry: SessionEntry): boolean {
  return entry.type === "message" && entry.message.role === "user";
}

function startsTurn(entry: SessionEntry): boolean {
  return entry.type === "message" && isUserMessage(entry) && !isSystemMessage(entry) && !(STEER_FIELD in entry.message);
}

/** The entries of the turn that begins with the entry `firstId`, or of the last turn. It is empty if there is none. */
export function findTurn(branch: readonly SessionEntry[], firstId: string = ""): SessionEntry[] {
  const start = branch.findLastIndex((entry) => (firstId ? entry.id === firstId : startsTurn(entry)));
  const end = branch.findIndex((entry, index) => index > start && startsTurn(entry));
  return start < 0 ? [] : branch.slice(start, end < 0 ? undefined : end);
}

export type RecordedSpan = Span & Pick<Segment, "isJob">;

/** The segments of these entries that have ended, oldest first. */
export function spansOf(segments: readonly Segment[], entries: readonly SessionEntry[]): RecordedSpan[] {
  const ids = new Set(entries.map(({ id }) => id));
  return segments.flatMap(({ after, ...segment }) => (after && ids.has(segment.entryId) ? { ...segment, after } : []));
}

/** The segments whose snapshots have not been pruned. */
export async function keptSegments(
  repository: SnapshotRepository | null,
  segments: readonly Segment[],
): Promise<Segment[]> {
  const treesOf = ({ before, after }: Segment): string[] => [before.tree, after?.tree ?? before.tree];
  const missing = segments.length > 0 ? await repository?.findMissing(segments.flatMap(treesOf)) : null;
  return segments.filter((segment) => !treesOf(segment).some((tree) => missing?.has(tree)));
}

/** Whether a tool may have written files after one of these messages, although that message has no snapshots. */
export function lacksSnapshots(segments: readonly Segment[], entries: readonly SessionEntry[]): boolean {
  const covered = new Set(segments.flatMap(({ entryId, isJob }) => (isJob ? [] : entryId)));
  let isCovered = true;
  return entries.some((entry) => {
    if (isUserMessage(entry)) isCovered = covered.has(entry.id);
    if (isCovered || entry.type !== "message" || entry.message.role !== "toolResult") return false;
    return !entry.message.isError && !READ_ONLY_TOOLS.includes(entry.message.toolName);
  });
}

/** The texts of the messages that people sent. */
export function textsOf(entries: readonly SessionEntry[]): string[] {
  return entries.flatMap((entry) =>
    entry.type === "message" && entry.message.role === "user" && !isSystemMessage(entry) ? textOf(entry.message) : [],
  );
}
