/** The steps that set a worktree up: its submodules, and then the project's `setup` or the install that its lockfile implies. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { BashOperations } from "@earendil-works/pi-coding-agent";
import { hasSubmodules, updateSubmodules } from "../../../worker/git/submodules.ts";
import { requireRepository, type ThreadPlace } from "../../../worker/git/thread-repository.ts";
import { Grants } from "../../../worker/sandbox/grants.ts";
import { installCommandFor } from "./lockfiles.ts";

export interface SetupStep {
  readonly command: string;
  /** Without its submodules, pi would read an incomplete project. Nobody has asked for an `install`, so it may fail. */
  readonly kind: "submodules" | "setup" | "install";
  /** Resolves to the exit code. */
  run(shell: BashOperations, signal: AbortSignal, print: (text: string) => void): Promise<number | null>;
}

export function planSetup(place: ThreadPlace): SetupStep[] {
  const repository = requireRepository(place);
  const run: SetupStep["run"] = (_shell, signal) => updateSubmodules(repository, signal).then(() => 0);
  const submodules = { command: "git submodule update", kind: "submodules", run } as const;
  return [hasSubmodules(repository.path) && submodules, findCommand(place, repository.path)].filter((step) => !!step);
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
