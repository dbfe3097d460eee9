/** Tries the real sandbox, for `tiller setup` and `tiller doctor`. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openHome } from "../../host/home.ts";
import type { Project } from "../../host/project.ts";
import { describeError } from "../../protocol/text.ts";
import { buildPolicy } from "./policy.ts";
import { Sandbox } from "./sandbox.ts";
import type { SandboxSpec } from "./spec.ts";

/** Returns why a sandbox cannot start on this machine, or null if it can. */
export function findSandboxProblem(): Promise<string | null> {
  return withScratchSpec(async (spec) => {
    const sandbox = new Sandbox(spec);
    await sandbox.run("/bin/sh", ["-c", ":"], { cwd: spec.folder, onOutput: () => {} }).finally(() => sandbox.close());
  });
}

/** Returns why the sandbox would refuse the project's folder, or null. It only creates the folders of `sandboxWrite`. */
export function findProjectProblem({ folder, sandbox }: Pick<Project, "folder" | "sandbox">): Promise<string | null> {
  const place = { projectFolder: folder, root: folder, folder };
  return withScratchSpec((spec) => buildPolicy({ ...spec, ...place, settings: sandbox ?? spec.settings }));
}

async function withScratchSpec(check: (spec: SandboxSpec) => Promise<unknown>): Promise<string | null> {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "tiller-probe-")));
  try {
    const folder = join(scratch, "project");
    mkdirSync(folder);
    const folders = { home: openHome(join(scratch, "home")), agentDir: join(scratch, "pi") };
    const place = { projectFolder: folder, root: folder, folder };
    await check({ ...folders, ...place, threadId: "0", settings: { hosts: [], write: [] }, isCheckingOut: false });
    return null;
  } catch (error) {
    return describeError(error instanceof Error && error.cause ? error.cause : error);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
