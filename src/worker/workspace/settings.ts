/** Gives an open workspace its project's changed settings. */
import type { Project } from "../../host/project.ts";
import type { Workspace } from "./workspace.ts";

/** A project that the machine no longer serves keeps the settings that it had. */
export function applySettings(workspace: Workspace, projects: readonly Project[]): void {
  const before = workspace.record.project;
  const served = projects.find(({ folder }) => folder === before.folder);
  if (!served) return;
  // A session keeps the sandbox that it was opened with, apart from its hosts.
  const sandbox = before.sandbox && { ...before.sandbox, hosts: (served.sandbox ?? before.sandbox).hosts };
  const { setup, check, base, spendCap } = served;
  workspace.setProject({ ...before, setup, check, base, spendCap, sandbox });
  if (spendCap !== before.spendCap) workspace.spend.onCapChanged();
}
