/**
 * Restores a folder and moves the conversation, as one step that a crash cannot leave half done. The intent is stored first.
 * The step counts as done once its entry is in the session file; without that entry, the folder is rolled back.
 */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { nameFor } from "../../host/home.ts";
import { FILES_LISTED } from "../../protocol/fields.ts";
import { type ConflictPolicy, type JobResult, NOTES_LISTED } from "../../protocol/jobs.ts";
import { foldersOf, writeModes } from "../git/file-state.ts";
import { differingKeys, writeGitState } from "../git/git-state.ts";
import { runProgram } from "../git/program.ts";
import { displayPath } from "../git/quoted-paths.ts";
import { applyChange, type Change, checkOutFiles, rollBack, writeChange } from "../git/restore.ts";
import type { FolderState } from "../git/snapshot-repository.ts";
import { type Span, takeSnapshot } from "../git/snapshots.ts";
import { listUpdates } from "../git/versions.ts";
import type { EditedFolder } from "../session/change-tracker.ts";
import type { SessionEntry } from "../session/recorded-events.ts";
import { ANCHOR_ENTRY_TYPE, changesBetween, DONE_ENTRY_TYPE } from "../session/schedule-entries.ts";
import { describePlan } from "../undo/outcome.ts";
import { planUndo, type UndoPlan } from "../undo/plan.ts";
import { scheduleNotes } from "../undo/schedule-notes.ts";
import type { Note, Outcome, Restoration, TurnLog } from "../undo/turn-log.ts";
import type { Workspace } from "../session/workspace.ts";
import type { JobContext } from "./job-runner.ts";

export const NOTE_ENTRY_TYPE = "tiller-note";
const NAMES_LISTED = 5;
/** A message has room for about this many characters of names and notes. A longer result has a file with all of them. */
const LENGTH_SHOWN = 1_300;

export interface RestoreRequest {
  /** The changes to take back. */
  readonly spans: readonly Span[];
  readonly onConflict: ConflictPolicy;
  /** What the buttons under a plan name. If it is empty, no plan can be confirmed, and a conflict changes nothing. */
  readonly target: string;
  /** The fingerprint of the plan that someone has confirmed, or an empty string. */
  readonly shown: string;
  /** Any change to a file must be confirmed. */
  readonly needsConfirmation?: boolean;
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

export async function restore(context: JobContext, request: RestoreRequest): Promise<JobResult<"undo">> {
  const { spans, onConflict, target, shown, texts } = request;
  const notes = [...(await describeSchedules(context, request.destinationId)), ...request.notes];
  const result = await context.workspace.changes.edit(async (folder): Promise<JobResult<"undo">> => {
    const outcomeOf = async (plan: UndoPlan | null, policy: ConflictPolicy): Promise<Outcome> => ({
      messageCount: texts.length,
      firstText: texts[0] ?? "",
      notes: [...notes],
      ...(folder && plan ? await describePlan(folder, plan, policy) : { files: [], gitChanges: [], remarks: [] }),
    });
    const planFor = async (policy: ConflictPolicy): Promise<UndoPlan | null> =>
      folder && spans.length > 0 ? planUndo(folder, spans, policy) : null;
    const plan = await planFor("ask");
    const outcome = await outcomeOf(plan, "ask");
    const { conflicts = [], possibleCopies = [], copies = [] } = plan?.files ?? {};
    if (target === "" && conflicts.length > 0)
      return { kind: "conflict", target, files: conflicts.map(displayPath), fileCount: conflicts.length };
    const hasChoice = conflicts.length + possibleCopies.length > 0;
    const whole = hasChoice ? await planFor("overwrite") : plan;
    const fingerprint = nameFor(JSON.stringify([target, texts, whole?.files.updates, outcome]));
    const changesFolder = outcome.files.length + outcome.gitChanges.length > 0;
    const mustConfirm = (plan?.uncertain.length ?? 0) > 0 || (request.needsConfirmation === true && changesFolder);
    if (target !== "" && shown !== fingerprint && (hasChoice || mustConfirm || shown !== "" || onConflict !== "ask")) {
      return {
        kind: "plan",
        ...(await listOutcome(context, outcome, conflicts.map(displayPath))),
        target,
        fingerprint,
        isOutdated: shown !== "",
        conflicts: conflicts.map(displayPath),
        conflictCount: conflicts.length,
        hasKeptCopies: possibleCopies.some((path) => copies.includes(path)),
      };
    }
    const chosen = onConflict === "overwrite" ? whole : plan;
    return apply(
      context,
      request,
      folder,
      chosen,
      await outcomeOf(chosen, onConflict === "overwrite" ? onConflict : "keep"),
    );
  });
  if (result.kind === "restored" && result.gitChanges.length > 0) await context.workspace.upkeep?.publish();
  return result;
}

async function describeSchedules(
  { session, listSchedules }: JobContext,
  destinationId: string | null,
): Promise<string[]> {
  const { sessionManager } = session;
  const changes = destinationId
    ? changesBetween(sessionManager.getBranch(), sessionManager.getBranch(destinationId))
    : [];
  return changes.length > 0 ? scheduleNotes(changes, await listSchedules().catch(() => null)) : [];
}

async function apply(
  context: JobContext,
  { spans, destinationId, reverses }: RestoreRequest,
  folder: EditedFolder | null,
  plan: UndoPlan | null,
  outcome: Outcome,
): Promise<JobResult<"undo">> {
  const { id, session, workspace } = context;
  const { turns } = workspace.changes;
  const updates = plan?.files.updates ?? [];
  const isChanged = folder !== null && plan !== null && outcome.files.length + outcome.gitChanges.length > 0;
  const change = isChanged ? await writeChange(folder.repository, updates) : null;
  for (const tree of Object.values({ ...change })) folder?.repository.keep(workspace.threadId, tree);
  const restoration: Restoration = {
    at: Date.now(),
    id,
    state: "applying",
    change,
    ...(isChanged && {
      states: { from: folder.repository.writeState(plan.from), to: folder.repository.writeState(plan.to) },
      pulls: [...plan.pulls],
    }),
    foreign: updates.map(({ path }) => path).filter((path) => folder?.foreign.has(path)),
    anchorId: destinationId === null ? null : session.sessionManager.appendCustomEntry(ANCHOR_ENTRY_TYPE),
    reverses,
    outcome,
  };
  turns.setRestorations([...turns.restorations, restoration]);
  try {
    if (isChanged && change) {
      await applyChange(folder.repository, change);
      await applyState(folder, change, plan.from, plan.to);
      if (plan.deletedLarge.length > 0)
        await runProgram("rm", folder.repository.root, ["-f", "--", ...plan.deletedLarge]);
      if (plan.large.length > 0) await checkOutFiles(folder.repository.root, plan.large);
    }
    if (destinationId !== null) await navigate(session, destinationId);
    workspace.changes.disown(
      spans.flatMap((span) => span.foreign?.filter((path) => span.paths?.includes(path) ?? true) ?? []),
    );
  } catch (error) {
    await abandon(workspace, folder, restoration);
    throw error;
  }
  complete(session, turns, restoration);
  return toResult(context, restoration);
}

/** git gives each file that it writes, and each folder that it creates, the usual mode. */
async function applyState(
  { repository, worktree }: EditedFolder,
  change: Change,
  from: FolderState,
  to: FolderState,
): Promise<void> {
  const written = (await listUpdates(repository, change.from, change.to)).map(({ path }) => displayPath(path));
  const folders = foldersOf(written);
  const unusual = [...written, ...folders].filter((path) => Object.hasOwn(to.modes, path));
  const changed = differingKeys(from.modes, to.modes).filter((path) => !folders.has(path));
  await writeModes(repository.root, new Set([...unusual, ...changed]), to.modes);
  await writeGitState(repository.root, worktree, from.git, to.git);
}

/** Call this when a session has opened, before pi gets any message. */
export async function recoverRestoration(session: AgentSession, workspace: Workspace): Promise<void> {
  const { turns } = workspace.changes;
  const interrupted = turns.restorations.find(({ state }) => state === "applying");
  if (!interrupted) return;
  if (session.sessionManager.getEntries().some((entry) => isDoneEntry(entry, interrupted.id)))
    markDone(turns, interrupted);
  else await workspace.changes.edit((folder) => abandon(workspace, folder, interrupted));
}

async function abandon({ changes }: Workspace, folder: EditedFolder | null, restoration: Restoration): Promise<void> {
  const { id, change, states, foreign = [] } = restoration;
  if (folder && change) {
    const { repository, worktree } = folder;
    const { snapshot, state: now } = await takeSnapshot(repository, worktree);
    await rollBack(repository, snapshot, change);
    changes.disown(foreign);
    const [from, to] = [states?.from, states?.to].map((state) => repository.readState({ state }));
    // If someone has committed since the crash, git stays as they left it.
    const isAsLeft = [from, to].some((each) => each?.git.head === now.git.head);
    if (from && to) await applyState(folder, change, to, isAsLeft ? from : { ...from, git: to.git });
  }
  changes.turns.setRestorations(changes.turns.restorations.filter((each) => each.id !== id));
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
  } else if (restoration.change) {
    const paths = JSON.stringify(outcome.files.slice(0, 50).map(({ path }) => path));
    const text = [`The user has restored earlier versions of ${paths}.`, ...outcome.gitChanges].join("\n");
    sessionManager.appendCustomMessageEntry(NOTE_ENTRY_TYPE, text, false);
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

export async function toResult(
  context: JobContext,
  { id, change, anchorId, outcome }: Restoration,
): Promise<JobResult<"undo">> {
  return { kind: "restored", id: change || anchorId ? id : "", ...(await listOutcome(context, outcome, [])) };
}

type Listed = Omit<Extract<JobResult<"undo">, { kind: "restored" }>, "kind" | "id">;

async function listOutcome(
  { uploadFile }: JobContext,
  outcome: Outcome,
  conflicts: readonly string[],
): Promise<Listed> {
  const { messageCount, firstText, files, gitChanges, remarks } = outcome;
  const sentence = ({ lead, names }: Note, limit: number): string => {
    const more = names.length > limit ? ` and ${names.length - limit} more` : "";
    return `${lead}${names.length > 0 ? ": " : ""}${names.slice(0, limit).join(", ")}${more}.`;
  };
  const linesFor = (limit: number): string[] => [...remarks.map((note) => sentence(note, limit)), ...outcome.notes];
  const [notes, all] = [linesFor(NAMES_LISTED), linesFor(Infinity)];
  const lines = [
    ...conflicts.map((path) => `conflict ${path}`),
    ...files.map(({ path, how }) => `${how} ${path}`),
    ...gitChanges,
    ...all,
  ];
  const isComplete =
    files.length + conflicts.length <= FILES_LISTED &&
    notes.length <= NOTES_LISTED &&
    lines.join("\n").length <= LENGTH_SHOWN &&
    lines.every((line) => line.length < 280) &&
    notes.join() === all.join();
  return {
    messageCount,
    firstText,
    files: files.slice(0, FILES_LISTED),
    fileCount: files.length,
    gitChanges: [...gitChanges],
    notes,
    upload: isComplete ? null : await uploadFile("files.txt", `${lines.join("\n")}\n`),
  };
}
