/** The folders that a worker serves. */
import { realpathSync, statSync } from "node:fs";
import { basename } from "node:path";
import type { Project } from "../host/project.ts";
import { NAME_LIMIT } from "../protocol/fields.ts";
import { PROJECTS_LIMIT } from "../protocol/joining.ts";
import { SetupError } from "../protocol/settings.ts";
import { clipLine } from "../protocol/text.ts";
import { type Settings, userPath } from "./settings.ts";

export type Projects = readonly [Project, ...Project[]];

export function realFolder(path: string): string | null {
  try {
    return statSync(path).isDirectory() ? realpathSync(path) : null;
  } catch {
    return null;
  }
}

export function projectFolder(path: string): string {
  const folder = realFolder(userPath(path));
  if (folder !== null) return folder;
  throw new SetupError(`There is no folder at ${userPath(path)}: create it, or name the one that pi should work in.`);
}

/** Those that were named, else those of the settings file, else the current folder. */
export function projectsOf(settings: Settings, dirs: readonly string[]): Projects {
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
