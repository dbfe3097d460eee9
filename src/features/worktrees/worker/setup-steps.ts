/** The steps that set a worktree up: its submodules, and then the project's `setup` or the install that its lockfile implies. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { BashOperations } from "@earendil-works/pi-coding-agent";
import { entriesOf } from "../../../host/paths.ts";
import { splitLines } from "../../../worker/git/quoted-paths.ts";
import { git } from "../../../worker/git/run.ts";
import { hasSubmodules, updateSubmodules } from "../../../worker/git/submodules.ts";
import { requireRepository, type ThreadPlace } from "../../../worker/git/thread-repository.ts";
import { Grants } from "../../../worker/sandbox/grants.ts";
import { installCommandFor } from "./lockfiles.ts";
import { listRepositories } from "./untracked-files.ts";

export interface SetupStep {
  readonly command: string;
  /** Without its submodules, pi would read an incomplete project. Nobody has asked for an `install`, so it may fail. */
  readonly kind: "submodules" | "setup" | "install";
  /** Resolves to the exit code. */
  run(shell: BashOperations, signal: AbortSignal, print: (text: string) => void): Promise<number | null>;
}

export function planSetup(place: ThreadPlace): SetupStep[] {
  const repository = requireRepository(place);
  const run: SetupStep["run"] = (_shell, signal) =>
    findMovedSubmodules(repository.path)
      .then((moved) => updateSubmodules(repository, signal, moved))
      .then(() => 0);
  const submodules = { command: "git submodule update", kind: "submodules", run } as const;
  return [hasSubmodules(repository.path) && submodules, findCommand(place, repository.path)].filter((step) => !!step);
}

/** The submodules that the thread has put at another commit, which an update would undo. An interrupted clone has no files. */
async function findMovedSubmodules(root: string): Promise<string[]> {
  const status = splitLines(await git(root, ["submodule", "status", "--recursive"]).catch(() => ""));
  return (await listRepositories(root)).present.filter(
    (name) =>
      entriesOf(join(root, name)).length > 1 &&
      status.some((line) => `${line} `.replace(/^\+\w+ /, "+").startsWith(`+${name} `)),
  );
}

export function findCommand({ home, record: { folder, project } }: ThreadPlace, root: string): SetupStep | undefined {
  if (project.setup !== undefined) return commandStep("setup", project.setup, folder);
  // A project that is one package of a larger repository has its lockfile at the top.
  const [install] = [folder, root].flatMap((cwd) => {
    const command = installCommandFor((name) => existsSync(join(cwd, name)));
    return command === null ? [] : commandStep("install", command, cwd);
  });
  return install && !new Grants(home, project.folder).list("no-install").includes(install.command)
    ? install
    : undefined;
}

function commandStep(kind: SetupStep["kind"], command: string, cwd: string): SetupStep {
  return {
    command,
    kind,
    run: async (shell, signal, print) =>
      (await shell.exec(command, cwd, { signal, onData: (data) => print(data.toString()) })).exitCode,
  };
}
