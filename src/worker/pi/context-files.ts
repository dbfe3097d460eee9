/** Chooses the context files, such as AGENTS.md, that go into a thread's system prompt. */
import { dirname, relative } from "node:path";
import { isWithin, realPath } from "../../host/paths.ts";
import { repositoryOf } from "../git/thread-repository.ts";
import { accessTo, isHidden } from "../sandbox/rules.ts";
import type { Workspace } from "../session/workspace.ts";
import { sdk } from "./sdk.ts";

interface ContextFile {
  readonly path: string;
  readonly content: string;
}

/**
 * `ofProject` are the files that pi has found from the project's folder. In a worktree, the thread's version of a file
 * takes the place of the project's. A file that only the project's folder has, as when git ignores it, still holds.
 */
export function contextFilesOf(
  workspace: Workspace,
  agentDir: string,
  ofProject: readonly ContextFile[],
): ContextFile[] {
  const repository = repositoryOf(workspace);
  if (!repository) return ofProject.filter((file) => !leadsToHiddenFile(workspace, file));
  const { path: worktree, project } = repository;
  const own = sdk
    .loadProjectContextFiles({ cwd: workspace.record.folder, agentDir })
    .filter((file) => isWithin(file.path, worktree) && !leadsToHiddenFile(workspace, file));
  const inRepository = ofProject.filter(({ path }) => isWithin(path, project.root) && !isWithin(path, agentDir));
  // A thread in the project's own folder could have made one of these a link to a secret.
  const isSecret = ({ path }: ContextFile): boolean =>
    workspace.sandbox !== null && !isWithin(realPath(path), project.root) && !/\.md$/i.test(realPath(path));
  const byName = new Map([
    ...inRepository.filter((file) => !isSecret(file)).map((file) => [relative(project.root, file.path), file] as const),
    ...own.map((file) => [relative(worktree, file.path), file] as const),
  ]);
  const depthOf = (name: string): number => name.split("/").length;
  const inOrder = [...byName].sort(([a], [b]) => depthOf(a) - depthOf(b)).map(([, file]) => file);
  return [...ofProject.filter((file) => !inRepository.includes(file)), ...inOrder];
}

/** pi reads these files outside the sandbox, and a command can make one a link to a secret. */
function leadsToHiddenFile({ sandbox }: Workspace, { path }: ContextFile): boolean {
  if (!sandbox || accessTo(sandbox.rules, realPath(dirname(path))) !== "writable") return false;
  return isHidden(sandbox.rules, realPath(path)) || /^\/(proc|dev)\//.test(realPath(path));
}
