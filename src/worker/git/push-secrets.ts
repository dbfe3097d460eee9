/** Looks for secrets in what a push would publish. It runs in the user's repository, whose references no command can forge. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { confirmPushSecrets, type ConfirmSecrets } from "../secrets/added.ts";
import type { GitLayout } from "./layout.ts";
import { gitOutside } from "./outside.ts";
import { splitLines } from "./quoted-paths.ts";
import type { ThreadRepository } from "./thread-repository.ts";

/** A worktree's commit must have been exported to the project. Throws unless the push adds no secret, or the owner agrees. */
export async function checkPushForSecrets(
  project: GitLayout,
  repository: ThreadRepository | null,
  { remote, commit }: { readonly remote: string; readonly commit: string },
  { signal, confirm }: { readonly signal: AbortSignal; readonly confirm: ConfirmSecrets },
): Promise<void> {
  // What a thread has fetched and merged is not its own, and only the store knows of it. A shallow one lacks parents.
  const store = repository && !existsSync(join(repository.store.folder, "shallow")) ? repository.store : null;
  const fetched = store ? splitLines(await store.git(["for-each-ref", "--format=%(objectname)", "refs/fetched"])) : [];
  const env: Record<string, string> = store
    ? { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(store.folder, "objects")) }
    : {};
  const { start = "", pushedCommits = {} } = repository?.state ?? {};
  const pushed = Object.entries(pushedCommits).flatMap(([name, id]) => (name.startsWith(`${remote}/`) ? id : []));
  const earlier = [`--remotes=${remote}`, ...fetched, ...pushed, start].filter(Boolean);
  await confirmPushSecrets(
    (args, options) => gitOutside(project.root, args, { ...options, env, signal }),
    commit,
    earlier,
    confirm,
  );
}
