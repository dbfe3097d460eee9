/** Prepares a worktree for a project's next thread, and gives it to that thread if it is still what a new one would be. */
import { mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { constants, setPriority } from "node:os";
import { join } from "node:path";
import { nameFor } from "../../../host/home.ts";
import { deleteFolder, filesUnder, inspect, stampOf } from "../../../host/paths.ts";
import { RELEASE } from "../../../protocol/version.ts";
import type { ProcessContext } from "../../../worker/feature-api/session.ts";
import { fetchBase } from "../../../worker/git/base.ts";
import { settingsFileOf, syncFromProject } from "../../../worker/git/git-folder.ts";
import { copyHooks } from "../../../worker/git/hooks.ts";
import { git, HOST_PATH, splitNul } from "../../../worker/git/run.ts";
import { requireRepository, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import {
  checkOutWorktree,
  findStart,
  markComplete,
  markIncomplete,
  nameWorktree,
  prepareGitFolder,
  type Start,
} from "../../../worker/git/worktree.ts";
import { sandboxFolders } from "../../../worker/sandbox/spec.ts";
import { provideCommandVariables } from "../../../worker/secrets/command-variables.ts";
import { findBackground } from "../../../worker/session/child-tracker.ts";
import { shellOperations } from "../../../worker/tools/sandboxed.ts";
import type { WorktreeStart } from "../../../worker/workspace/record.ts";
import { variablesFor } from "../../../worker/workspace/variables.ts";
import { newRecord, Workspace } from "../../../worker/workspace/workspace.ts";
import type { CheckOut } from "../../../worker/workspace/worktree.ts";
import { addFiles, planIgnoredFiles } from "./added-files.ts";
import type { PrepareRequest } from "./calls.ts";
import { isInstallInput } from "./lockfiles.ts";
import { claim, listPrepared, newPreparedId, type Prepared, removePrepared, writePrepared } from "./prepared.ts";
import { findCommand, planSetup } from "./setup-steps.ts";
import { trackSetupFiles } from "./untracked-files.ts";

/** Identifies what a setup depends on besides the commit. Returns null while the owner has yet to be asked about env files. */
async function describeInputs(workspace: Workspace, root: string): Promise<string | null> {
  const { home, record } = workspace;
  const repository = requireRepository(workspace);
  const { project, worktree } = repository;
  const { paths, mustAsk } = await planIgnoredFiles(home, repository);
  const files = [
    ...paths.map((path) => join(project.root, path)),
    ...["info/exclude", "info/attributes"].map((name) => join(project.commonDir, name)),
    join(project.gitDir, "info/sparse-checkout"),
  ];
  const folder = root + record.folder.slice(worktree.path.length);
  const inputs = [
    [RELEASE, HOST_PATH, record.project.sandbox?.read, record.project.sandbox?.write, variablesFor(workspace)],
    findCommand({ home, threadId: workspace.threadId, record: { ...record, folder } }, root)?.command,
    files.map((file) => [file, stampOf(inspect(file))]),
  ];
  return mustAsk ? null : nameFor(JSON.stringify(inputs));
}

/** Whether the prepared worktree's setup is also that of `files`, which names a commit or a tree. */
async function isCurrent(workspace: Workspace, { id, commit, inputs }: Prepared, files: string): Promise<boolean> {
  const { store } = requireRepository(workspace);
  const [now, changes] = await Promise.all([
    describeInputs(workspace, join(workspace.home.worktrees, id)),
    files === commit ? "" : store.git(["diff-tree", "-r", "-z", commit, files, "--"]),
  ]);
  // Each change is two fields: its modes and ids, and its path. The mode 160000 is a submodule's.
  const needsSetup = (field: string, index: number): boolean =>
    index % 2 === 0 ? /^:(\d+ )?160000 /.test(field) : isInstallInput(field, workspace.record.project.setup);
  return now === inputs && !splitNul(changes).some(needsSetup);
}

/**
 * Call it in a process of its own, whose priority it lowers. Nobody is asked anything, so a setup that needs an answer
 * fails. It throws if no worktree is ready afterwards, and leaves the remains to `removeUnfinished`.
 */
export async function prepareWorktree(
  context: ProcessContext,
  { projectFolder, shellPath }: PrepareRequest,
): Promise<void> {
  const { home, projects, children } = context;
  const [project, id] = [projects.find(({ folder }) => folder === projectFolder), newPreparedId()];
  if (!project?.sandbox) return;
  const { record } = newRecord(home, id, project, { title: "", project: project.name, worktree: true, origin: null });
  if (!record.worktree) return;
  // `continuesWork` leaves the warnings about the base to the thread.
  const planned = new Workspace(home, id, { ...record, worktree: { ...record.worktree, continuesWork: true } });
  const repository = requireRepository(planned);
  const base: WorktreeStart = record.worktree.fetchesBase ? await fetchBase(repository, () => {}) : {};
  const workspace = new Workspace(home, id, { ...record, worktree: { ...repository.worktree, ...base } });
  const { tip: commit } = await findStart(requireRepository(workspace));
  for (const earlier of listPrepared(home).filter((each) => each.projectFolder === projectFolder)) {
    if (await isCurrent(workspace, earlier, commit)) return;
    await removePrepared(home, earlier.id);
  }
  if ((await planIgnoredFiles(home, repository)).mustAsk) return;

  const warnings: string[] = [];
  provideCommandVariables(() => variablesFor(workspace));
  // The inputs are read before the files are copied, so that a change during the setup makes the worktree out of date.
  let inputs = null as string | null;
  const onWorktreeCreated = async (): Promise<void> => {
    inputs = await describeInputs(workspace, repository.path);
    await addFiles(workspace);
  };
  // Threads wait for the locks that building the git folder takes, so the priority is lowered only after that.
  const supplyWorktree = async (): Promise<CheckOut> => {
    const own = requireRepository(workspace);
    await prepareGitFolder(own);
    setPriority(constants.priority.PRIORITY_LOW);
    return () => checkOutWorktree(own, workspace.record.folder, workspace.warn);
  };
  try {
    await workspace.open({
      folders: context,
      hooks: [{ supplyWorktree, onWorktreeCreated }],
      inform: (event) => event.kind === "warning" && warnings.push(event.cause),
    });
    await runSetup(workspace, shellPath);
    if ((await findBackground(children)).length > 0) throw new Error("its setup leaves a process running.");
    // On macOS, commands see their home under its real path, which changes when a thread takes it.
    if (process.platform !== "linux" && filesUnder(sandboxFolders(workspace).privateHome).length > 0)
      throw new Error("its setup writes to the home folder.");
  } finally {
    await workspace.sandbox?.close();
    rmSync(join(home.threads, `${id}.json`), { force: true });
  }
  if (inputs !== null) writePrepared(home, { id, projectFolder, commit, inputs, warnings, preparedAt: Date.now() });
}

async function runSetup(workspace: Workspace, shellPath: string | undefined): Promise<void> {
  if (!workspace.sandbox) throw new Error("the sandbox cannot start.");
  const shell = shellOperations(workspace.sandbox, shellPath);
  for (const step of planSetup(workspace)) {
    const recordFiles = await trackSetupFiles(requireRepository(workspace), { isCommand: step.kind !== "submodules" });
    const code = await step.run(shell, new AbortController().signal, () => {});
    if (code !== 0) throw new Error(`its setup ended with exit code ${code}.`);
    await recordFiles();
  }
}

/** A thread with a history must keep the path that its history names. A child has a session file, but no history. */
function canTake({ record: { project, session, worktree, payerId }, home, threadId }: Workspace): boolean {
  const isFirst = session === null || (payerId !== undefined && worktree?.tree !== null);
  return isFirst && !!project.sandbox && !worktree?.isUntrusted && !inspect(join(home.worktrees, threadId));
}

export async function takePrepared(workspace: Workspace): Promise<CheckOut | undefined> {
  const { home, threadId, record } = workspace;
  const prepared = listPrepared(home).find(({ projectFolder }) => projectFolder === record.project.folder);
  if (!prepared || !canTake(workspace)) return undefined;
  const { id } = prepared;
  const repository = requireRepository(workspace);
  const start = await findStart(repository);
  if (!(await isCurrent(workspace, prepared, repository.worktree.tree ?? start.tip).catch(() => false)))
    return undefined;

  const path = join(home.worktrees, id);
  rmSync(repository.stateFolder, { recursive: true, force: true });
  if (!claim(home, id, repository.stateFolder)) return undefined;
  // After a crash from here on, the thread creates its worktree anew.
  const link = join(home.worktrees, threadId);
  for (const each of [path, link]) markIncomplete(each);
  symlinkSync(id, link);
  workspace.worktreeRecord.relocate(path);
  markComplete({ path: link });
  repository.store.addBorrower(threadId);
  await takeSandboxFolders(workspace, id);
  return async () => {
    // A sandboxed command has written to the git folder, so git must not run there without a sandbox.
    if (!workspace.sandbox) throw new Error("A prepared worktree needs the sandbox.");
    await moveToStart(repository, nameWorktree(home, id).branch, start, join(home.worktreeState, id));
    workspace.worktreeRecord.setSetup(undefined);
    prepared.warnings.forEach(workspace.warn);
  };
}

/** A setup can install into the home, as Poetry and Playwright do. */
async function takeSandboxFolders(workspace: Workspace, id: string): Promise<void> {
  const [from, to] = [sandboxFolders({ home: workspace.home, threadId: id }), sandboxFolders(workspace)];
  for (const name of ["temporary", "privateHome"] as const) {
    await deleteFolder(to[name]);
    mkdirSync(from[name], { recursive: true, mode: 0o700 });
    renameSync(from[name], to[name]);
  }
  for (const folder of Object.values(from)) await deleteFolder(folder);
}

async function moveToStart(
  repository: ThreadRepository,
  oldBranch: string,
  { refs, tip, start }: Start,
  oldStateFolder: string,
): Promise<void> {
  const { path, worktree, stateFolder, branchRef } = repository;
  const settings = settingsFileOf(repository);
  const oldSettings = oldStateFolder + settings.slice(stateFolder.length);
  await git(path, ["config", "--fixed-value", "--replace-all", "include.path", settings, oldSettings]);
  await syncFromProject(repository, refs);
  await copyHooks(repository);
  await git(path, ["branch", "--move", "--force", oldBranch, worktree.branch]);
  if ((await git(path, ["rev-parse", "HEAD"])) !== tip)
    await git(path, ["checkout", "--quiet", "--no-recurse-submodules", "--no-track", "-B", worktree.branch, tip, "--"]);
  if (worktree.tree !== null) {
    await git(path, ["read-tree", "-m", "-u", "HEAD", worktree.tree]);
    await git(path, ["reset", "--quiet"]);
  }
  repository.update({ start, published: refs[branchRef] ?? "" });
}
