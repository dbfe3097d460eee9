/**
 * Restores files and moves the conversation, as one step that a crash cannot leave half done. The intent is stored first.
 * The step counts as done once its entry is in the session file; without that entry, the files are rolled back.
 */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { FILES_LISTED } from "../../protocol/fields.ts";
import type { ConflictPolicy, JobResult } from "../../protocol/jobs.ts";
import { displayPath } from "../git/quoted-paths.ts";
import { applyChange, rollBack, writeChange } from "../git/restore.ts";
import { planRestore, type RestorePlan, type Span } from "../git/restore-plan.ts";
import { takeSnapshot } from "../git/snapshots.ts";
import type { SessionEntry } from "../session/recorded-events.ts";
import type { Workspace } from "../session/workspace.ts";
import type { Outcome, Restoration, TurnLog } from "../undo/turn-log.ts";
import type { JobContext } from "./job-runner.ts";

/** The custom entry that completes a restoration. Its data is the restoration's id. */
const DONE_ENTRY_TYPE = "tiller-restored";
/** pi cannot navigate to just after a user message, so this entry marks the end of a conversation that is left. */
const ANCHOR_ENTRY_TYPE = "tiller-anchor";
export const NOTE_ENTRY_TYPE = "tiller-note";
const NO_PLAN: RestorePlan = { updates: [], merged: new Set(), conflicts: [], skipped: [] };

export interface RestoreRequest {
  /** The changes to take back. */
  readonly spans: readonly Span[];
  readonly onConflict: ConflictPolicy;
  /** What the buttons under a conflict name. */
  readonly target: string;
  /** The entry to which pi navigates. If it is null, the conversation stays, and pi is told which files have changed. */
  readonly destinationId: string | null;
  /** The texts of the messages that leave the conversation, or return to it. */
  readonly texts: readonly string[];
  readonly notes: readonly string[];
  readonly reverses?: string;
}

export function isDoneEntry(entry: SessionEntry, id: string): boolean {
  return entry.type === "custom" && entry.customType === DONE_ENTRY_TYPE && entry.data === id;
}

/** The result of a job that was carried out just before a crash, and has been submitted again. */
export function earlierResult(context: JobContext): Promise<JobResult<"undo">> | undefined {
  const earlier = context.workspace.changes.turns.restorations.find(({ id }) => id === context.id);
  return earlier && toResult(context, earlier);
}

export function restore(context: JobContext, request: RestoreRequest): Promise<JobResult<"undo">> {
  const { id, session, workspace } = context;
  const { spans, onConflict, target, destinationId, texts, reverses } = request;
  const { turns } = workspace.changes;
  return workspace.changes.edit(async (folder) => {
    const plan =
      folder && spans.length > 0 ? await planRestore(folder.repository, folder.current, spans, onConflict) : NO_PLAN;
    const { updates, conflicts } = plan;
    if (conflicts.length > 0 && onConflict === "ask")
      return { kind: "conflict", target, files: conflicts.map(displayPath), fileCount: conflicts.length };
    const change = folder && updates.length > 0 ? await writeChange(folder.repository, updates) : null;
    for (const tree of Object.values({ ...change })) folder?.repository.keep(workspace.threadId, tree);
    const outcome = { messageCount: texts.length, firstText: texts[0] ?? "", ...describePlan(plan, request) };
    const anchorId = destinationId === null ? null : session.sessionManager.appendCustomEntry(ANCHOR_ENTRY_TYPE);
    const foreign = updates.map(({ path }) => path).filter((path) => folder?.foreign.has(path));
    const restoration: Restoration = {
      at: Date.now(),
      id,
      state: "applying",
      change,
      foreign,
      anchorId,
      reverses,
      outcome,
    };
    turns.setRestorations([...turns.restorations, restoration]);
    try {
      if (folder && change) await applyChange(folder.repository, change);
      if (destinationId !== null) await navigate(session, destinationId);
      workspace.changes.disown(
        spans.flatMap((span) => span.foreign?.filter((path) => span.paths?.includes(path) ?? true) ?? []),
      );
    } catch (error) {
      await abandon(workspace, restoration);
      throw error;
    }
    complete(session, turns, restoration);
    return toResult(context, restoration);
  });
}

/** Call this when a session has opened, before pi gets any message. */
export async function recoverRestoration(session: AgentSession, workspace: Workspace): Promise<void> {
  const { turns } = workspace.changes;
  const interrupted = turns.restorations.find(({ state }) => state === "applying");
  if (!interrupted) return;
  if (session.sessionManager.getEntries().some((entry) => isDoneEntry(entry, interrupted.id)))
    markDone(turns, interrupted);
  else await workspace.changes.edit(() => abandon(workspace, interrupted));
}

async function abandon({ changes }: Workspace, { id, change }: Restoration): Promise<void> {
  const { repository, turns } = changes;
  if (repository && change) await rollBack(repository, (await takeSnapshot(repository, false)).snapshot, change);
  turns.setRestorations(turns.restorations.filter((each) => each.id !== id));
}

async function navigate(session: AgentSession, destinationId: string): Promise<void> {
  const { cancelled } = await session.navigateTree(destinationId, { summarize: false });
  if (cancelled) throw new Error("an extension refused to move the conversation, so nothing was changed.");
}

/** `navigateTree` only moves a pointer in memory. The first entry that is appended afterwards makes the move last. */
export function complete(session: AgentSession, turns: TurnLog, restoration: Restoration): void {
  const { sessionManager, model, thinkingLevel } = session;
  const { id, anchorId, outcome } = restoration;
  sessionManager.appendCustomEntry(DONE_ENTRY_TYPE, id);
  if (anchorId !== null) {
    // A session that is opened again takes both from its history, which may have lost the latest choice.
    if (model) sessionManager.appendModelChange(model.provider, model.id);
    sessionManager.appendThinkingLevelChange(thinkingLevel);
  } else if (outcome.files.length > 0) {
    const paths = JSON.stringify(outcome.files.slice(0, 50).map(({ path }) => path));
    sessionManager.appendCustomMessageEntry(
      NOTE_ENTRY_TYPE,
      `The user has restored earlier versions of ${paths}.`,
      false,
    );
  }
  session.refreshContext();
  markDone(turns, restoration);
}

function markDone(turns: TurnLog, restoration: Restoration): void {
  const others = turns.restorations.filter(({ id }) => id !== restoration.id);
  turns.setRestorations([
    ...others.map((each) => (each.id === restoration.reverses ? { ...each, state: "taken-back" as const } : each)),
    { ...restoration, state: "done" },
  ]);
}

function describePlan(plan: RestorePlan, { onConflict, notes }: RestoreRequest): Pick<Outcome, "files" | "notes"> {
  const { updates, merged, conflicts, skipped } = plan;
  const list = (lead: string, paths: readonly string[]): string[] =>
    paths.length === 0
      ? []
      : [`${lead}: ${paths.slice(0, 5).map(displayPath).join(", ")}${paths.length > 5 ? " and more" : ""}.`];
  return {
    files: updates.map(({ path, to }) => ({
      path: displayPath(path),
      how: to === null ? "deleted" : merged.has(path) ? "merged" : "restored",
    })),
    notes: [
      ...list(
        onConflict === "keep" ? "Left as they are, with their later edits" : "Later edits were overwritten in",
        conflicts,
      ),
      ...list(
        "Left as they are, because they are or were ignored, outside the snapshots, over 10 MiB, or in the way",
        skipped,
      ),
      ...notes,
    ],
  };
}

export async function toResult({ uploadFile }: JobContext, restoration: Restoration): Promise<JobResult<"undo">> {
  const { id, change, anchorId, outcome } = restoration;
  const { files, notes } = outcome;
  const list = files.map(({ path, how }) => `${how} ${path}\n`).join("");
  return {
    kind: "restored",
    ...outcome,
    id: change || anchorId ? id : "",
    files: files.slice(0, FILES_LISTED),
    notes: [...notes],
    fileCount: files.length,
    upload: files.length > FILES_LISTED ? await uploadFile("files.txt", list) : null,
  };
}
