/** `/undo`, Redo and Revert file: which changes each of them takes back or brings back. */
import { defineSessionFeature, type JobContext, type JobHandler } from "../../../worker/feature-api/session.ts";
import { readStatus, withIndexCopy, writeWorkingTree } from "../../../worker/git/changes.ts";
import { syncFromProject } from "../../../worker/git/git-folder.ts";
import { displayPath, joinLines } from "../../../worker/git/quoted-paths.ts";
import { git, lastCommitOf } from "../../../worker/git/run.ts";
import { repositoryOf } from "../../../worker/git/thread-repository.ts";
import { messageChoices, requireChoice } from "../../../worker/pi/choices.ts";
import { isSystemMessage, type SessionEntry, ownTextOf } from "../../../worker/session/recorded-events.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import { type ComparedFile, readReview, type ReviewedFile } from "../../review/worker/api.ts";
import {
  type Change,
  changesOf,
  findTurn,
  isOwnChange,
  isUserMessage,
  keptSegments,
  lacksSnapshots,
  listUpdates,
  listVersions,
  type Restoration,
  type Snapshot,
  type Span,
  spansOf,
  takeSnapshot,
  writeChange,
  writeModes,
} from "../../snapshots/worker/api.ts";
import { contract, type jobs, type Restoration as RestoreResult } from "../contract.ts";
import { isObstructed } from "./file-plan.ts";
import { toResult } from "./outcome.ts";
import { complete, earlierResult, isDoneEntry, recoverRestoration, restore } from "./restoration.ts";

/** `/undo`: takes back the files and the conversation from one message on. */
const handleUndo: JobHandler<typeof jobs.undo> = async ({ to, onConflict, shown }, context) => {
  const { session, workspace } = context;
  const earlier = earlierResult(context);
  if (earlier) return earlier;
  const branch = session.sessionManager.getBranch();
  const choices = messageChoices(branch);
  if ((onConflict !== "ask" || shown !== "") && !choices.some(({ value }) => value === to))
    throw new Error("that turn is already undone.");
  const firstId = to ? requireChoice(choices, to, "message of this session").value : findTurn(branch)[0]?.id;
  if (firstId === undefined) throw new Error("this session has no turn left to undo.");
  const entries = branch.slice(branch.findIndex(({ id }) => id === firstId));
  await changesOf(workspace).refresh();
  const worktree = repositoryOf(workspace);
  const segments = await keptSegments(changesOf(workspace).repository, changesOf(workspace).turns.segments);
  const spans = spansOf(segments, entries);
  // The user may have merged the turn's commits since.
  if (worktree && spans.some(({ before, after }) => before.head !== after.head)) await syncFromProject(worktree);
  const notes = describeLimits(workspace, lacksSnapshots(segments, entries, context.features.readOnlyTools), spans);
  return restore(context, {
    spans,
    onConflict,
    target: firstId,
    shown,
    needsConfirmation: !worktree,
    destinationId: firstId,
    texts: textsOf(entries),
    notes,
  });
};

function describeLimits(workspace: Workspace, lacksSome: boolean, spans: readonly Span[]): string[] {
  if (!changesOf(workspace).repository)
    return ["This folder is not a git repository, so only the conversation was undone."];
  const commit = spans.findLast(({ before, after }) => !before.state && before.head !== after.head)?.after.head;
  return [
    lacksSome && "Some of this has no snapshot, so its changes to files stay. Snapshots are kept for up to 29 days.",
    commit && `The turn's snapshots do not have git's state, so git stays at ${commit.slice(0, 7)}.`,
    spans.length > 0 && "Nothing outside the folder is taken back.",
  ].filter((note) => typeof note === "string");
}

const MOVED_ON = "The conversation has gone on since, so only the files were changed.";

/** Redo: takes back an undo, a revert or another redo. */
const handleRedo: JobHandler<typeof jobs.redo> = async ({ undone, onConflict, shown }, context) => {
  const { sessionManager } = context.session;
  const earlier = earlierResult(context);
  if (earlier) return earlier;
  const restoration = changesOf(context.workspace).turns.restorations.find(({ id }) => id === undone);
  if (!restoration) throw new Error("that is too old to take back. A thread keeps its last 20 undos, for 29 days.");
  if (restoration.state === "taken-back") throw new Error("that was already taken back.");
  const { change, states, pulls, anchorId, foreign } = restoration;
  const branch = sessionManager.getBranch();
  const at = branch.findIndex((entry) => isDoneEntry(entry, undone));
  const isAnchored = anchorId !== null && sessionManager.getEntry(anchorId) !== undefined;
  if (isAnchored && at < 0) throw new Error("a later undo went further back. Press Redo on that one first.");
  const destinationId = isAnchored && !branch.slice(at).some(isUserMessage) ? anchorId : null;
  if (destinationId === null && !change)
    throw new Error("the conversation has gone on since, and no file was changed.");
  const destination = destinationId === null ? branch : sessionManager.getBranch(destinationId);
  const shared = branch.filter((entry, index) => entry === destination[index]).length;
  if (change && (await changesOf(context.workspace).repository?.findMissing([change.from, change.to]))?.size)
    throw new Error("its snapshots were pruned, because the project's snapshots had grown too large.");
  const snapshotOf = (side: keyof Change): Snapshot => ({
    tree: change?.[side] ?? "",
    head: null,
    oversized: [],
    state: states?.[side],
  });
  return restore(context, {
    spans: change ? [{ before: snapshotOf("from"), after: snapshotOf("to"), foreign, pulls, isRestore: true }] : [],
    onConflict,
    target: undone,
    shown,
    destinationId,
    texts: textsOf([...destination.slice(shared), ...branch.slice(shared)]),
    notes: anchorId !== null && destinationId === null ? [MOVED_ON] : [],
    reverses: undone,
  });
};

/** The texts of the messages that people sent. */
function textsOf(entries: readonly SessionEntry[]): string[] {
  return entries.flatMap((entry) =>
    entry.type === "message" && entry.message.role === "user" && !isSystemMessage(entry)
      ? ownTextOf(entry.message)
      : [],
  );
}

/** Revert file: takes back what a review shows of one file. */
const handleRevert: JobHandler<typeof jobs.revert> = async ({ review, file: index }, context) => {
  const { home, threadId } = context.workspace;
  const { source, files } = readReview(home, threadId, review);
  const file = files[index];
  if (!file) throw new Error("that diff has no such file. Use /diff again.");
  const earlier = earlierResult(context);
  if (earlier) return earlier;
  if (source.kind === "commit") return revertToCommit(context, source.commit, file);
  const spans = source.spans.map((span) => ({ ...span, paths: file.paths }));
  return restore(context, {
    spans,
    onConflict: "ask",
    target: "",
    shown: "",
    destinationId: null,
    texts: [],
    notes: [],
  });
};

/** git writes the file, so that its filters and line endings apply. The snapshots around that let it be taken back. */
function revertToCommit(context: JobContext, commit: string, file: ReviewedFile): Promise<RestoreResult> {
  const { id, session, workspace } = context;
  const { paths } = file;
  return changesOf(workspace).edit(async (folder) => {
    if (!folder) throw new Error("this folder is no longer a git repository.");
    const { repository, worktree, current, state } = folder;
    if (paths.some((path) => current.oversized.includes(path)))
      throw new Error("the file is over 10 MiB, so a revert could not be taken back. Ask pi to revert it.");
    const saved = await listVersions(repository, current.tree);
    const replaceable = new Set(paths.filter((path) => saved.has(path)).map(displayPath));
    if (
      !file.isSubmodule &&
      paths.some((path) => !saved.has(path) && isObstructed(repository.root, displayPath(path), replaceable))
    )
      throw new Error("an ignored file or something else is in the way, and would be lost. Ask pi to move it.");
    const mayChange = paths.every((path) => isOwnChange(workspace.record, path));
    if (!(await restoreFromCommit(repository.root, commit, file, mayChange)))
      return { kind: "conflict", target: "", files: [file.change.path], fileCount: 1 };
    await writeModes(repository.root, paths.map(displayPath), state.modes);
    const { snapshot } = await takeSnapshot(repository, worktree);
    const updates = (await listUpdates(repository, current.tree, snapshot.tree)).filter(({ path }) =>
      paths.includes(path),
    );
    const change = updates.length > 0 ? await writeChange(repository, updates) : null;
    for (const tree of Object.values({ ...change })) repository.keep(workspace.threadId, tree);
    const files = updates.map(
      ({ path, to }) => ({ path: displayPath(path), how: to ? "restored" : "deleted" }) as const,
    );
    const outcome = { messageCount: 0, firstText: "", files, gitChanges: [], remarks: [], notes: [] };
    const states = { from: current.state ?? "", to: snapshot.state ?? "" };
    const restoration: Restoration = { at: Date.now(), id, state: "applying", change, states, anchorId: null, outcome };
    complete(session, changesOf(workspace).turns, restoration);
    return toResult(context, restoration);
  });
}

/**
 * Returns false, and changes nothing, if the file is neither as in the commit nor as it was when it was compared, or if
 * it would have to change although it may not.
 */
async function restoreFromCommit(
  root: string,
  commit: string,
  { paths, id, isSubmodule }: Omit<ComparedFile, "change">,
  mayChange: boolean,
): Promise<boolean> {
  if (isSubmodule) throw new Error("this is a submodule. Ask pi to revert it.");
  const literal = { GIT_LITERAL_PATHSPECS: "1" };
  const status = await readStatus(root);
  const changed = status.changed.filter((path) => paths.includes(path));
  const now = await writeWorkingTree(root, { ...status, changed }, { over: await lastCommitOf(root) });
  const list = (tree: string, some: readonly string[]): Promise<string> =>
    git(root, ["ls-tree", tree, "--", ...some.map(displayPath)], { env: literal });
  const [wanted, present, last] = await Promise.all([
    list(commit, paths),
    list(now, paths),
    list(now, paths.slice(-1)),
  ]);
  if (wanted === present) return true;
  if (!mayChange || present !== last || (last.split(/\s/)[2] ?? null) !== id) return false;
  // The copy of the index has every file, so that git also deletes one that is untracked.
  await withIndexCopy(root, async (env) => {
    await git(root, ["read-tree", now], { env });
    const args = ["restore", `--source=${commit}`, "--worktree", "--pathspec-from-file=-"];
    await git(root, args, { env: { ...env, ...literal }, input: joinLines(paths) });
  });
  return true;
}

export const undo = defineSessionFeature(contract, {
  jobs: { undo: handleUndo, redo: handleRedo, revert: handleRevert },
  onOpen: recoverRestoration,
});
