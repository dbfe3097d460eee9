/** Decides whether a prepared worktree's setup is still what a new one would be. */
import { join } from "node:path";
import { nameFor } from "../../../host/home.ts";
import { inspect, stampOf } from "../../../host/paths.ts";
import { RELEASE } from "../../../protocol/version.ts";
import { HOST_PATH, splitNul } from "../../../worker/git/run.ts";
import { requireRepository } from "../../../worker/git/thread-repository.ts";
import { variablesFor } from "../../../worker/workspace/variables.ts";
import { Workspace } from "../../../worker/workspace/workspace.ts";
import { planIgnoredFiles } from "./added-files.ts";
import { installInputsOf } from "./lockfiles.ts";
import type { Prepared } from "./prepared.ts";
import { findCommand } from "./setup-steps.ts";

/** Identifies what a setup depends on besides the commit. Returns null while the owner has yet to be asked about env files. */
export async function describeInputs(workspace: Workspace, root: string): Promise<string | null> {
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
export async function isCurrent(
  workspace: Workspace,
  { id, commit, inputs }: Prepared,
  files: Promise<string> | string,
): Promise<boolean> {
  const { store } = requireRepository(workspace);
  const [now, changes] = await Promise.all([
    describeInputs(workspace, join(workspace.home.worktrees, id)),
    Promise.resolve(files).then((to) => (to === commit ? "" : store.git(["diff-tree", "-r", "-z", commit, to, "--"]))),
  ]);
  const isInput = installInputsOf(workspace.record.project);
  // Each change is two fields: its modes and ids, and its path. The mode 160000 is a submodule's.
  const needsSetup = (field: string, index: number): boolean =>
    index % 2 === 0 ? /^:(\d+ )?160000 /.test(field) : isInput(field);
  return now === inputs && !splitNul(changes).some(needsSetup);
}
