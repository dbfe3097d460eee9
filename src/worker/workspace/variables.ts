/**
 * The projects as a session process has them. Their `env` is kept apart, so that its values reach no thread's record,
 * which is copied from a project and stored.
 */
import type { Variables } from "../../host/project-env.ts";
import type { Project } from "../../host/project.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { resolveVariables } from "../secrets/command-variables.ts";

interface Place {
  readonly record: WorkspaceRecord;
  warn(cause: string): void;
}

/** A session process later changes some of its own variables, such as the PATH. */
const WORKER_ENV = { ...process.env };

/** By the project's folder. A project that the machine no longer serves keeps its own while the process lasts. */
const envByFolder = new Map<string, Variables | undefined>();
const warnedAbout = new Set<string>();

/** Remembers each project's `env`, and returns the projects without it. */
export function setAsideEnv(projects: readonly Project[]): Project[] {
  return projects.map(({ env, ...project }) => {
    envByFolder.set(project.folder, env);
    return project;
  });
}

/**
 * The variables for the workspace's next command. The thread is told once about each that cannot be set. Code that the
 * owner has not trusted gets none, because any of them may be confidential.
 */
export function variablesFor(workspace: Place): Variables {
  const { project, worktree } = workspace.record;
  if (worktree?.isUntrusted) return {};
  const { variables, problems } = resolveVariables(envByFolder.get(project.folder), WORKER_ENV);
  for (const problem of problems) {
    if (!warnedAbout.has(problem)) workspace.warn(problem);
    warnedAbout.add(problem);
  }
  return variables;
}
