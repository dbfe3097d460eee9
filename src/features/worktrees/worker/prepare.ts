/** Prepares a worktree for a project's next thread: its checkout, its setup and its first snapshot. */
import { rmSync } from "node:fs";
import { getPriority, setPriority } from "node:os";
import { join } from "node:path";
import type { BashOperations } from "@earendil-works/pi-coding-agent";
import { filesUnder } from "../../../host/paths.ts";
import { LOW_PRIORITY, LOWER_GROUP_PRIORITY } from "../../../host/priority.ts";
import type { ProcessContext } from "../../../worker/feature-api/session.ts";
import { fetchBase } from "../../../worker/git/base.ts";
import { tryGit } from "../../../worker/git/run.ts";
import { requireRepository } from "../../../worker/git/thread-repository.ts";
import { checkOutWorktree, findStart, prepareGitFolder } from "../../../worker/git/worktree.ts";
import { sandboxFolders } from "../../../worker/sandbox/spec.ts";
import { provideCommandVariables } from "../../../worker/secrets/command-variables.ts";
import { findBackground } from "../../../worker/session/child-tracker.ts";
import { shellOperations } from "../../../worker/tools/sandboxed.ts";
import type { WorktreeStart } from "../../../worker/workspace/record.ts";
import { variablesFor } from "../../../worker/workspace/variables.ts";
import { newRecord, Workspace } from "../../../worker/workspace/workspace.ts";
import type { CheckOut } from "../../../worker/workspace/worktree.ts";
import { changesOf } from "../../snapshots/worker/api.ts";
import { addFiles, planIgnoredFiles } from "./added-files.ts";
import type { PrepareRequest } from "./calls.ts";
import { listPrepared, newPreparedId, removePrepared, writePrepared } from "./prepared.ts";
import { describeInputs, isCurrent } from "./setup-inputs.ts";
import { planSetup } from "./setup-steps.ts";
import { trackSetupFiles } from "./untracked-files.ts";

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
  const worktree = { ...record.worktree, continuesWork: true };
  const repository = requireRepository({ home, threadId: id, record: { ...record, worktree } });
  const base: WorktreeStart = record.worktree.fetchesBase ? await fetchBase(repository, () => {}) : {};
  const workspace = new Workspace(home, id, { ...record, worktree: { ...worktree, ...base } });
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
    setPriority(Math.max(LOW_PRIORITY, getPriority()));
    return () => checkOutWorktree(own, workspace.record.folder, workspace.warn);
  };
  try {
    await workspace.open({
      folders: context,
      hooks: [{ supplyWorktree, onWorktreeCreated }],
      inform: (event) => event.kind === "warning" && warnings.push(event.cause),
    });
    await runSetup(workspace, shellPath);
    // Until its index is written again, git reads each file that is as new as the index at every `git status`.
    await tryGit(repository.path, ["update-index", "-q", "--refresh"]);
    await changesOf(workspace).prepare();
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
  const { exec } = shellOperations(workspace.sandbox, shellPath);
  const shell: BashOperations = { exec: (command, ...rest) => exec(`${LOWER_GROUP_PRIORITY}\n${command}`, ...rest) };
  for (const step of planSetup(workspace)) {
    const recordFiles = await trackSetupFiles(requireRepository(workspace), { isCommand: step.kind !== "submodules" });
    const code = await step.run(shell, new AbortController().signal, () => {});
    if (code !== 0) throw new Error(`its setup ended with exit code ${code}.`);
    await recordFiles();
  }
}
