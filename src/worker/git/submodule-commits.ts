/** A commit that a thread makes in a submodule exists only in its worktree, so a commit that points to it cannot land alone. */
import { join, relative } from "node:path";
import { inspect } from "../../host/paths.ts";
import { gitOutside } from "./outside.ts";
import { OBJECT_ID, transferObjects } from "./publish.ts";
import { splitLines } from "./quoted-paths.ts";
import { git, tryGit } from "./run.ts";
import { listUserSubmodules } from "./submodules.ts";
import type { ThreadRepository } from "./thread-repository.ts";

/**
 * Puts the submodule commits that `commit` points to, and that the thread has made, on the thread's branch in the user's
 * copy of each submodule. Returns the paths of the submodules whose remote is not known to have that commit.
 */
export async function exportSubmoduleCommits(repository: ThreadRepository, commit: string): Promise<string[]> {
  const { path, project, worktree, state } = repository;
  const unpushed: string[] = [];
  for (const { layout } of await listUserSubmodules(project)) {
    const name = relative(project.root, layout.root);
    const folder = join(path, name);
    const pointerIn = (id: string): Promise<string | null> => tryGit(path, ["rev-parse", "--verify", `${id}:${name}`]);
    const id = await pointerIn(commit);
    if (!id || !OBJECT_ID.test(id) || id === (await pointerIn(state.start)) || !inspect(join(folder, ".git"))) continue;
    const isLocalOnly = ["rev-list", "-1", id, "--not", "--remotes"];
    if (!(await tryGit(folder, isLocalOnly))) continue;
    const outside = (args: readonly string[], options = {}): Promise<string> => gitOutside(layout.root, args, options);
    const shared = splitLines(await git(folder, ["for-each-ref", "--format=%(objectname)", "refs/remotes"]));
    const listed = await outside([
      "rev-list",
      "--no-walk",
      "--ignore-missing",
      ...shared.filter((each) => OBJECT_ID.test(each)),
      "--",
    ]).catch(() => "");
    await transferObjects(repository, folder, { ids: [id], shared: splitLines(listed) }, outside);
    await outside(["branch", "--force", "--no-track", worktree.branch, id]);
    if ((await outside(isLocalOnly)) !== "") unpushed.push(name);
  }
  return unpushed;
}

/** Throws if whoever fetched `commit` could not check out its submodules. */
export async function refuseUnpushedSubmodules(repository: ThreadRepository, commit: string): Promise<void> {
  const [name] = await exportSubmoduleCommits(repository, commit);
  if (name !== undefined)
    throw new Error(
      `nothing was pushed, because the submodule ${name} is at a commit that its remote lacks. On the machine, push the branch ${repository.worktree.branch} from that submodule, and then push again.`,
    );
}
