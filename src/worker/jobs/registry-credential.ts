/** The owner passes the machine's credential for a private registry into the project's sandboxes. */
import { parseHostWord } from "../../host/sandbox-hosts.ts";
import { requireRepository } from "../git/thread-repository.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { findRegistryCredentials } from "../sandbox/registries.ts";

export const handle: JobHandler<"registry-credential"> = async ({ host }, { workspace }) => {
  const { worktree, projectFolder } = requireRepository(workspace);
  const { sandbox } = workspace;
  if (!sandbox) throw new Error("this project now runs without a sandbox, so its commands have every credential.");
  if (!findRegistryCredentials(projectFolder).has(host))
    throw new Error(
      `the machine no longer has a credential for ${host}. Log in to that registry there, and press Run.`,
    );
  const { grants } = sandbox;
  if (!grants.list("registry").includes(host)) {
    grants.add("registry", host);
    for (const pattern of parseHostWord(host) ?? []) grants.add("host", pattern);
  }
  await sandbox.applyAllowances(true);
  workspace.update({ worktree: { ...worktree, setup: "pending" } });
  return { host };
};
