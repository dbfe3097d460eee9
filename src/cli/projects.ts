/** The folders that a worker serves. */
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../host/atomic-file.ts";
import { projectChangesFile, settingsFile } from "../host/home.ts";
import { userPath } from "../host/paths.ts";
import { DEFAULT_SANDBOX_HOSTS, type Project } from "../host/project.ts";
import { NAME_LIMIT } from "../protocol/fields.ts";
import { PROJECTS_LIMIT } from "../protocol/joining.ts";
import { SetupError } from "../protocol/settings.ts";
import { clipLine } from "../protocol/text.ts";
import { appendSetting, saveProjectEntry } from "./settings-file.ts";
import { type ProjectSettings, readProjectEntries, type Settings } from "./settings.ts";

export type Projects = readonly [Project, ...Project[]];

function realFolder(path: string): string | null {
  try {
    return statSync(path).isDirectory() ? realpathSync(path) : null;
  } catch {
    return null;
  }
}

export function folderOf({ path }: ProjectSettings): string {
  return realFolder(path) ?? path;
}

export function projectFolder(path: string): string {
  const folder = realFolder(userPath(path));
  if (folder !== null) return folder;
  if (/[\w-]{20,}\.[\w-]{5,}\.[\w-]{20,}/.test(path))
    throw new SetupError("That looks like a token, and not a folder: run `tiller setup` alone, and it asks for it.");
  throw new SetupError(`There is no folder at ${userPath(path)}: create it, or name the one that pi should work in.`);
}

/** Describes the first project in the settings file whose folder is missing, or returns null if all exist. */
export function projectsProblem({ projects, TILLER_HOME: home }: Settings): string | null {
  const missing = projects.find(({ path }) => realFolder(path) === null);
  return missing
    ? `There is no folder at ${missing.path}: put it back, or take it out of "projects" in ${settingsFile(home)}.`
    : null;
}

/** Adds the folders to the settings file, except those that it already lists. This undoes `/project remove` for them. */
export function saveProjects({ projects, TILLER_HOME: home }: Settings, folders: readonly string[]): void {
  const added = folders.filter((folder) => !projects.some(({ path }) => realFolder(path) === folder));
  for (const path of new Set(added)) {
    const index = readProjectEntries(home).findIndex((entry) => folderOf(entry) === path);
    if (index === -1) appendSetting(settingsFile(home), "projects", { path });
    else saveProjectEntry(settingsFile(home), index, [{ key: "serve", value: undefined }]);
  }
  const changes = readProjectChanges(home);
  const removed = changes.removed.filter((folder) => folders.includes(folder));
  if (removed.length > 0) writeProjectChanges(home, withoutFolders(changes, removed));
}

/**
 * Returns the projects for the folders in `dirs`, or else those in the settings file, or else the current folder. A
 * listed folder that is missing is still served, so that it affects only its own threads, which say so.
 */
export function projectsOf(settings: Settings, dirs: readonly string[]): Projects {
  const problem = dirs.length === 0 && projectsProblem(settings);
  if (problem && settings.projects.every(({ path }) => realFolder(path) === null)) throw new SetupError(problem);
  const folders = dirs.length > 0 ? dirs.map(projectFolder) : settings.projects.map(folderOf);
  const [first = projectFolder("."), ...rest] = new Set(folders);
  if (rest.length >= PROJECTS_LIMIT)
    throw new SetupError(`A machine serves ${PROJECTS_LIMIT} projects at most: name fewer folders.`);
  const projects: [Project, ...Project[]] = [describeProject(settings, first, [])];
  for (const folder of rest) projects.push(describeProject(settings, folder, projects));
  return projects;
}

/** Gives a folder its settings, and a name that none of `others` has. A name in the settings wins over `usualName`. */
export function describeProject(
  settings: Settings,
  folder: string,
  others: readonly Project[],
  usualName?: string,
): Project {
  const configured = [...settings.projects, ...(settings.otherProjects ?? [])].find(
    (each) => folderOf(each) === folder,
  );
  const wanted = configured?.name ?? usualName ?? (clipLine(basename(folder), NAME_LIMIT - 4) || "root");
  const taken = new Set(others.map((project) => project.name.toLowerCase()));
  let name = wanted;
  for (let number = 2; taken.has(name.toLowerCase()); number++) name = `${clipLine(wanted, NAME_LIMIT - 4)}-${number}`;
  const worktree = configured?.worktree ?? settings.TILLER_WORKTREE;
  const sandbox = configured?.sandbox ?? settings.TILLER_SANDBOX;
  return {
    name,
    folder,
    worktree: worktree ?? true,
    ...(worktree === undefined && { isWorktreeDefault: true }),
    approvals: configured?.approvals ?? settings.TILLER_APPROVALS ?? false,
    approvalMinutes: configured?.approvalMinutes ?? settings.TILLER_APPROVAL_MINUTES ?? 60,
    spendCap: configured?.spendCap ?? settings.TILLER_SPEND_CAP ?? 0,
    ...(configured?.setup && { setup: configured.setup }),
    ...(configured?.check && { check: configured.check }),
    ...(configured?.env && { env: configured.env }),
    ...(configured?.base && { base: configured.base }),
    ...(sandbox !== false && {
      sandbox: {
        hosts: configured?.sandboxHosts ?? settings.TILLER_SANDBOX_HOSTS ?? DEFAULT_SANDBOX_HOSTS,
        read: configured?.sandboxRead.map((path) => userPath(path, folder)) ?? [],
        write: configured?.sandboxWrite.map((path) => userPath(path, folder)) ?? [],
        ...(sandbox === undefined && { isDefault: true }),
      },
    }),
  };
}

export function listFolders(projects: Projects): string {
  return new Intl.ListFormat("en").format(projects.map(({ folder }) => folder));
}

// The projects that `/project` has added and removed. They are kept apart from the settings, so that they also apply
// when the folders are named on the command line, as a service does.

const schema = v.looseObject({
  /** The name is stored, because threads refer to it, and it would otherwise depend on the other projects' names. */
  added: v.optional(v.array(v.object({ folder: v.string(), name: v.string() })), []),
  removed: v.optional(v.array(v.string()), []),
});
export type ProjectChanges = v.InferOutput<typeof schema>;

export function readProjectChanges(home: string): ProjectChanges {
  const file = projectChangesFile(home);
  const parsed = v.safeParse(
    v.pipe(v.string(), v.parseJson(), schema),
    existsSync(file) ? readFileSync(file, "utf8") : "{}",
  );
  if (parsed.success) return parsed.output;
  throw new SetupError(`${file} is damaged: fix it, or delete it and use /project add again.`);
}

export function writeProjectChanges(home: string, changes: ProjectChanges): void {
  writeFileAtomic(projectChangesFile(home), `${JSON.stringify(changes, null, 2)}\n`);
}

/** Returns the changes without any about these folders. */
export function withoutFolders(changes: ProjectChanges, folders: readonly string[]): ProjectChanges {
  return {
    ...changes,
    added: changes.added.filter(({ folder }) => !folders.includes(folder)),
    removed: changes.removed.filter((folder) => !folders.includes(folder)),
  };
}
