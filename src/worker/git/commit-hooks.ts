/**
 * Keeps a `pre-commit` hook from adding other people's files to a commit in a shared folder, as `git add -u` would. git
 * gets a folder of hooks that each call the user's own, and the one for `pre-commit` then unstages what is not the thread's.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ENV, runProgram } from "./program.ts";
import { joinLines, splitLines } from "./quoted-paths.ts";
import { git } from "./run.ts";

const WRAPPER = `#!/bin/sh
export GIT_CONFIG_PARAMETERS="${ENV.GIT_CONFIG_PARAMETERS}"
"$TILLER_HOOKS/\${0##*/}" "$@" || exit
[ "\${0##*/}" = pre-commit ] || exit 0
git diff-index --cached --name-only "$TILLER_STAGED" -- > "$0.changed" || exit
grep -vxFf "\${0%/*}/own" "$0.changed" > "$0.others" || exit 0
git --literal-pathspecs reset --quiet "$TILLER_STAGED" --pathspec-from-file="$0.others"
`;

const CREATE = `rm -rf "$1" && mkdir "$1" && cat > "$1/own" && printf %s "$3" > "$1/wrapper" && chmod +x "$1/wrapper" || exit
for hook in "$2"/*; do if [ -x "$hook" ] && [ -f "$hook" ]; then ln -s wrapper "$1/\${hook##*/}"; fi; done`;

/** `own` are quoted paths, and `staged` is the tree of the index. `commit` gets the environment for git. */
export async function withHooksLimitedTo<T>(
  root: string,
  own: readonly string[],
  staged: string,
  commit: (env: Record<string, string>) => Promise<T>,
): Promise<T> {
  // The wrappers are in git's folder, because git would skip them in a temporary folder that allows no programs.
  const args = ["rev-parse", "--path-format=absolute", "--git-path", "hooks", "--git-path", "tiller-hooks"];
  const [hooks = "", wrappers = ""] = splitLines(await git(root, args));
  if (!existsSync(join(hooks, "pre-commit"))) return commit({});
  try {
    await runProgram("sh", root, ["-c", CREATE, "sh", wrappers, hooks, WRAPPER], { input: joinLines(own) });
    const setting = `'core.hooksPath=${wrappers.replaceAll("'", "'\\''")}'`;
    return await commit({
      TILLER_HOOKS: hooks,
      TILLER_STAGED: staged,
      GIT_CONFIG_PARAMETERS: `${ENV.GIT_CONFIG_PARAMETERS} ${setting}`,
    });
  } finally {
    await runProgram("rm", root, ["-rf", wrappers]);
  }
}
