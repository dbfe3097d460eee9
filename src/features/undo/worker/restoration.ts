/**
 * Restores a folder and moves the conversation, as one step that a crash cannot leave half done. The intent is stored first.
 * The step counts as done once its entry is in the session file; without that entry, the folder is rolled back.
 */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { nameFor } from "../../../host/home.ts";
import type { JobContext, SessionScope } from "../../../worker/feature-api/session.ts";
import { displayPath } from "../../../worker/git/quoted-paths.ts";
import { git, runProgram } from "../../../worker/git/run.ts";
import { NOTE_ENTRY_TYPE, type SessionEntry } from "../../../worker/session/recorded-events.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import {
  applyChange,
  type Change,
  changesOf,
  differingKeys,
  type EditedFolder,
  foldersOf,
  type FolderState,
  listUpdates,
  listVersions,
  type Outcome,
  type Restoration,
  type Snapshot,
  type SnapshotRepository,
  type Span,
  takeSnapshot,
  type TurnLog,
  writeChange,
  writeGitState,
  writeModes,
} from "../../snapshots/worker/api.ts";
import type { ConflictPolicy, Restoration as RestoreResult } from "../contract.ts";
import { ANCHOR_ENTRY_TYPE, DONE_ENTRY_TYPE, moveNotes } from "./api.ts";
import { describePlan, listOutcome, toResult } from "./outcome.ts";
import { planUndo, type UndoPlan } from "./plan.ts";

interface RestoreRequest {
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
export function earlierResult(context: JobContext): Promise<RestoreResult> | undefined {
  const earlier = changesOf(context.workspace).turns.restorations.find(({ id }) => id === context.id);
  return earlier && toResult(context, earlier);
}

/** What a restoration would do to the folder as it is now. */
interface PlanFacts {
  readonly fingerprint: string;
  /** A file was edited since in the same lines, or a new file may be the only copy of one that is gone. */
  readonly hasChoice: boolean;
  /** Someone else may have changed one of the files. */
  readonly isUncertain: boolean;
  readonly changesFolder: boolean;
}

/** Whether the plan must be shown to a person instead of being carried out. */
export function mustShowPlan(
  {
    target,
    shown,
    onConflict,
    needsConfirmation = false,
  }: Pick<RestoreRequest, "target" | "shown" | "onConflict" | "needsConfirmation">,
  { fingerprint, hasChoice, isUncertain, changesFolder }: PlanFacts,
): boolean {
  if (target === "" || shown === fingerprint) return false;
  // A button under another plan must not carry out this one.
  const isFromButton = shown !== "" || onConflict !== "ask";
  return isFromButton || hasChoice || isUncertain || (needsConfirmation && changesFolder);
}

export async function restore(context: JobContext, request: RestoreRequest): Promise<RestoreResult> {
  const { spans, onConflict, target, shown, texts } = request;
  const notes = [...(await describeMove(context, request.destinationId)), ...request.notes];
  const result = await changesOf(context.workspace).edit(async (folder): Promise<RestoreResult> => {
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
    const isUncertain = (plan?.uncertain.length ?? 0) > 0;
    if (mustShowPlan(request, { fingerprint, hasChoice, isUncertain, changesFolder })) {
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
  if (result.kind === "restored" && result.gitChanges.length > 0) await context.workspace.publisher?.publish();
  return result;
}

async function describeMove(context: JobContext, destinationId: string | null): Promise<string[]> {
  if (destinationId === null) return [];
  const notes = await Promise.all(
    moveNotes.valuesIn(context.features).map((describe) => describe(context, destinationId)),
  );
  return notes.flat();
}

async function apply(
  context: JobContext,
  { spans, destinationId, reverses }: RestoreRequest,
  folder: EditedFolder | null,
  plan: UndoPlan | null,
  outcome: Outcome,
): Promise<RestoreResult> {
  const { id, session, workspace } = context;
  const { turns } = changesOf(workspace);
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
    changesOf(workspace).disown(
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
export async function recoverRestoration({ session, workspace }: SessionScope): Promise<void> {
  const { turns } = changesOf(workspace);
  const interrupted = turns.restorations.find(({ state }) => state === "applying");
  if (!interrupted) return;
  if (session.sessionManager.getEntries().some((entry) => isDoneEntry(entry, interrupted.id)))
    markDone(turns, interrupted);
  else await changesOf(workspace).edit((folder) => abandon(workspace, folder, interrupted));
}

async function abandon(workspace: Workspace, folder: EditedFolder | null, restoration: Restoration): Promise<void> {
  const changes = changesOf(workspace);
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

const EMPTY_FILE = / e69de29bb2d1/;

/**
 * Reverses a change that was interrupted. git deletes a file before it writes the new one, so one that is missing or empty
 * is put back too. Any other content is an edit that someone has made since, and stays.
 */
async function rollBack(repository: SnapshotRepository, current: Snapshot, change: Change): Promise<void> {
  const now = await listVersions(repository, current.tree);
  const updates = (await listUpdates(repository, change.to, change.from)).flatMap(({ path, from: written, to }) => {
    const from = now.get(path) ?? null;
    return from !== to && (from === null || from === written || EMPTY_FILE.test(from)) ? { path, from, to } : [];
  });
  await applyChange(repository, await writeChange(repository, updates));
}

/** Writes files as the last commit has them, for those that are too large for a snapshot. The paths are not quoted. */
async function checkOutFiles(root: string, paths: readonly string[]): Promise<void> {
  const args = ["restore", "--source=HEAD", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul"];
  await git(root, args, { input: paths.join("\0"), env: { GIT_LITERAL_PATHSPECS: "1" } });
}
