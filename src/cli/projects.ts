/** The folders that a worker serves. */
import { realpathSync, statSync } from "node:fs";
import { basename } from "node:path";
import { settingsFile } from "../host/home.ts";
import type { Project } from "../host/project.ts";
import { NAME_LIMIT } from "../protocol/fields.ts";
import { PROJECTS_LIMIT } from "../protocol/joining.ts";
import { SetupError } from "../protocol/settings.ts";
import { clipLine } from "../protocol/text.ts";
import { type Settings, userPath } from "./settings.ts";
import { appendSetting } from "./settings-file.ts";

export type Projects = readonly [Project, ...Project[]];

function realFolder(path: string): string | null {
  try {
    return statSync(path).isDirectory() ? realpathSync(path) : null;
  } catch {
    return null;
  }
}

export function projectFolder(path: string): string {
  const folder = realFolder(userPath(path));
  if (folder !== null) return folder;
  if (/[\w-]{20,}\.[\w-]{5,}\.[\w-]{20,}/.test(path))
    throw new SetupError("That looks like a token, and not a folder: run `tiller setup` alone, and it asks for it.");
  throw new SetupError(`There is no folder at ${userPath(path)}: create it, or name the one that pi should work in.`);
}

/** Null if every project of the settings file is there. */
export function projectsProblem({ projects, TILLER_HOME: home }: Settings): string | null {
  const gone = projects.find(({ path }) => realFolder(path) === null);
  return gone
    ? `There is no folder at ${gone.path}: put it back, or take it out of "projects" in ${settingsFile(home)}.`
    : null;
}

/** Adds those that the settings file does not have yet. */
export function saveProjects({ projects, TILLER_HOME: home }: Settings, folders: readonly string[]): void {
  const fresh = folders.filter((folder) => !projects.some(({ path }) => realFolder(path) === folder));
  for (const path of new Set(fresh)) appendSetting(settingsFile(home), "projects", { path });
}

/** Those that were named, else those of the settings file, else the current folder. */
export function projectsOf(settings: Settings, dirs: readonly string[]): Projects {
  const fault = dirs.length === 0 && projectsProblem(settings);
  if (fault) throw new SetupError(fault);
  const paths = dirs.length > 0 ? dirs : settings.projects.map(({ path }) => path);
  const [first = projectFolder("."), ...rest] = new Set(paths.map(projectFolder));
  if (rest.length >= PROJECTS_LIMIT)
    throw new SetupError(`A machine serves ${PROJECTS_LIMIT} projects at most: name fewer folders.`);
  const taken = new Set<string>();
  const describe = (folder: string): Project => {
    const own = settings.projects.find(({ path }) => realFolder(path) === folder);
    const wanted = own?.name ?? (clipLine(basename(folder), NAME_LIMIT - 4) || "root");
    let name = wanted;
    for (let number = 2; taken.has(name.toLowerCase()); number++)
      name = `${clipLine(wanted, NAME_LIMIT - 4)}-${number}`;
    taken.add(name.toLowerCase());
    return {
      name,
      folder,
      worktree: own?.worktree ?? settings.TILLER_WORKTREE ?? false,
      approvals: own?.approvals ?? settings.TILLER_APPROVALS ?? false,
      approvalMinutes: own?.approvalMinutes ?? settings.TILLER_APPROVAL_MINUTES ?? 60,
      spendCap: own?.spendCap ?? settings.TILLER_SPEND_CAP ?? 0,
    };
  };
  return [describe(first), ...rest.map(describe)];
}

export function listFolders(projects: Projects): string {
  return new Intl.ListFormat("en").format(projects.map(({ folder }) => folder));
}
