/** Creates a thread's worktree, with the files that it needs before pi can open a session in it. */
import { join } from "node:path";
import { inspect, stampOf } from "../../host/paths.ts";
import { FILES_LISTED } from "../../protocol/fields.ts";
import type { InfoEvent } from "../../protocol/events.ts";
import { describeError } from "../../protocol/text.ts";
import { fetchBase, findBaseWarnings } from "../git/base.ts";
import { tryGitOutside } from "../git/outside.ts";
import { applyChange, writeChange } from "../git/restore.ts";
import { takeSnapshot } from "../git/snapshots.ts";
import type { ThreadRepository } from "../git/thread-repository.ts";
import { addSetupFiles, trackSetupFiles } from "../git/untracked-files.ts";
import { listUpdates } from "../git/versions.ts";
import { checkOutWorktree, isWorktreeComplete, markComplete, planWorktree, prepareGitFolder } from "../git/worktree.ts";
import { copyIgnoredFiles, findIgnoredFiles } from "../git/worktree-includes.ts";
import { Grants } from "../sandbox/grants.ts";
import type { ChangeTracker } from "./change-tracker.ts";
import type { TrackedWorkspace } from "./span-observation.ts";

type Warn = (cause: string) => void;

interface OpeningWorkspace extends TrackedWorkspace {
  readonly changes: ChangeTracker;
  readonly notes: string[];
  readonly inform: (event: InfoEvent) => void;
}

/** The first half, which runs nothing of the project's, and comes before the sandbox starts. */
export async function placeWorktree(
  workspace: TrackedWorkspace,
  repository: ThreadRepository,
  warn: Warn,
): Promise<void> {
  const { worktree, projectFolder, baseRef } = repository;
  if (!isWorktreeComplete(worktree)) {
    // Nothing is stored until the base is known to exist, so that a thread with a mistyped one can be started again.
    let start = {};
    if (worktree.start === "" && worktree.fetchesBase) start = await fetchBase(repository, warn);
    else if (
      worktree.start === "" &&
      (await tryGitOutside(projectFolder, ["rev-parse", "--verify", baseRef])) === null
    ) {
      const now = planWorktree(workspace.home, workspace.threadId, projectFolder)?.worktree;
      if (now) warn(`The base branch ${worktree.base} is gone, so this thread goes on from ${now.startedFrom}.`);
      start = { ...now, branch: worktree.branch };
    }
    workspace.update({ worktree: { ...worktree, ...start, setup: "pending" } });
  }
  await prepareGitFolder(repository);
}

/** The second half, which runs git in the sandbox. */
export async function fillWorktree(
  workspace: OpeningWorkspace,
  repository: ThreadRepository,
  warn: Warn,
): Promise<void> {
  const { worktree, projectFolder } = repository;
  const isNew = !isWorktreeComplete(worktree);
  await checkOutWorktree(repository, workspace.record.folder, warn);
  if (isNew) {
    const isFork = worktree.tree !== null || worktree.snapshot !== undefined;
    // This asks the remote, which must not delay the first message.
    if (worktree.start && !isFork && !(worktree.fetchesBase && worktree.base === workspace.record.project.base))
      void findBaseWarnings(projectFolder, worktree).then(
        (warnings) => warnings.forEach(warn),
        () => {},
      );
    await restoreSnapshot(workspace, repository);
    // What the checkout's hooks and the copies add is part of the setup. A fork's uncommitted files are its own work.
    const recordFiles = await trackSetupFiles(repository, isFork ? undefined : new Map());
    await copyOrOfferFiles(workspace, repository, warn).catch((error: unknown) =>
      warn(`The project's ignored files could not all be copied into the worktree: ${describeError(error)}`),
    );
    await recordFiles();
    markComplete(repository);
    if (workspace.record.session !== null && worktree.start === "")
      workspace.notes.push(
        `It was removed while it was not in use, and is now a new clone of the latest ${worktree.base}.`,
      );
  }
  // The worktree is only created again after it was merged and removed, and must then start at the base's new tip.
  if (worktree.start) workspace.update({ worktree: { ...worktree, start: "", tree: null, snapshot: undefined } });
}

async function restoreSnapshot({ changes: { repository } }: OpeningWorkspace, fork: ThreadRepository): Promise<void> {
  const { snapshot } = fork.worktree;
  if (!snapshot || !repository) return;
  const updates = await listUpdates(repository, (await takeSnapshot(repository, fork)).snapshot.tree, snapshot);
  await applyChange(repository, await writeChange(repository, updates));
}

async function copyOrOfferFiles(
  { home, inform }: OpeningWorkspace,
  repository: ThreadRepository,
  warn: Warn,
): Promise<void> {
  const { kind, paths } = await findIgnoredFiles(repository);
  const grants = new Grants(home, repository.projectFolder);
  const answer = grants.list("env-files").at(-1);
  if (kind === "included" || answer === "copy") await copyIgnoredFiles(repository, paths, warn);
  else if (answer === undefined && paths.length > 0) {
    grants.add("env-files", "asked");
    inform({ kind: "env-files", files: paths.slice(0, FILES_LISTED), fileCount: paths.length });
  }
}

/** Copies the env files into a worktree that is already in use. Returns how many it lacked. */
export async function copyEnvFiles(repository: ThreadRepository, warn: Warn): Promise<number> {
  const copied = await copyIgnoredFiles(repository, (await findIgnoredFiles(repository)).paths, warn);
  addSetupFiles(
    repository,
    copied.map((path) => [path, stampOf(inspect(join(repository.path, path)))] as const),
  );
  return copied.length;
}
