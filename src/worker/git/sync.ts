/** Passes on to a worktree what has changed in the user's repository: branches, tags and remotes. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect, stampOf } from "../../host/paths.ts";
import { refsToGive, remoteAddresses } from "./git-folder.ts";
import { parseRefs, type Refs } from "./object-store.ts";
import { runProgram } from "./program.ts";
import { joinLines, splitLines } from "./quoted-paths.ts";
import { git, tryGit } from "./run.ts";
import type { ThreadRepository } from "./thread-repository.ts";
import { readUserSettings } from "./user-settings.ts";

/**
 * The commands for `git update-ref --stdin`. A reference is updated only if the worktree has it as it was last given, so
 * nothing that the thread has changed is replaced.
 */
export function planRefUpdates(given: Refs, wanted: Refs, present: Refs): string[] {
  return Object.keys({ ...given, ...wanted })
    .filter((name) => name !== "HEAD" && given[name] !== wanted[name] && present[name] === given[name])
    .map((name) => (wanted[name] ? `update ${name} ${wanted[name]}` : `delete ${name}`));
}

/** Changes when the user commits, fetches or switches branches. Reading it starts no process. */
export function projectStamp({ project: { gitDir, commonDir }, baseRef }: ThreadRepository): string {
  const shared = ["packed-refs", "config", "refs/heads", "refs/tags", "reftable", baseRef];
  const files = [
    ...["HEAD", "FETCH_HEAD", "logs/HEAD"].map((name) => join(gitDir, name)),
    ...shared.map((name) => join(commonDir, name)),
  ];
  return files.map((file) => stampOf(inspect(file))).join();
}

export async function syncFromProject(repository: ThreadRepository): Promise<void> {
  const { path, project, store, state } = repository;
  const [refs, settings] = await Promise.all([store.update(), readUserSettings(project)]);
  const [givenRefs, givenRemotes] = [refsToGive(refs, repository.baseRef), remoteAddresses(project, settings)];
  for (const [name, url] of Object.entries(givenRemotes)) {
    const earlier = state.givenRemotes[name];
    if (earlier !== url) await tryGit(path, ["remote", earlier === undefined ? "add" : "set-url", "--", name, url]);
  }
  if (JSON.stringify(givenRefs) !== JSON.stringify(state.givenRefs)) {
    await addShallowRoots(repository);
    // A branch that is checked out gets another value here, so that it counts as changed and stays.
    const format = "--format=%(refname) %(objectname)%(if)%(worktreepath)%(then)*%(end)";
    const updates = planRefUpdates(state.givenRefs, givenRefs, parseRefs(await git(path, ["for-each-ref", format])));
    const apply = (lines: readonly string[]): Promise<string> =>
      git(path, ["update-ref", "--no-deref", "--stdin"], { input: joinLines(lines) });
    // One name can conflict with another, as `fix` does with `fix/a`, which must not hold up the rest.
    await apply(updates).catch(async () => {
      for (const line of updates.sort()) await apply([line]).catch(() => {});
    });
  }
  repository.update({ givenRefs, givenRemotes });
}

/** After a shallow fetch in the user's repository, the worktree must know which of the new commits lack their parents. */
async function addShallowRoots({ project, path, store }: ThreadRepository): Promise<void> {
  if (!existsSync(join(project.commonDir, "shallow")) || !existsSync(join(store.folder, "shallow"))) return;
  const input = joinLines(splitLines(readFileSync(join(store.folder, "shallow"), "utf8").trim()));
  await runProgram("sh", path, ["-c", "cat >> .git/shallow && sort -u -o .git/shallow .git/shallow"], { input });
}
