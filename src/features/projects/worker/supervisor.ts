/**
 * `/project add`, `clone` and `remove`, which work only under `TILLER_PROJECT_ROOT`: typed text never leads out of
 * that, through `..` or a symbolic link. The CLI saves each change, and tells the edge. settings.ts has `/project settings`.
 */
import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, renameSync, statSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join, relative, resolve, sep } from "node:path";
import { nameFor, settingsFile } from "../../../host/home.ts";
import { familyEnvironment } from "../../../host/processes.ts";
import type { Project } from "../../../host/project.ts";
import { type Choice, CHOICE_LIMIT, matchingChoices } from "../../../protocol/choices.ts";
import { NAME_LIMIT } from "../../../protocol/fields.ts";
import { describeError } from "../../../protocol/text.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import { defineSupervisorFeature, type Supervisor } from "../../../worker/feature-api/supervisor.ts";
import { remoteCalls } from "../../../worker/session/ipc.ts";
import type { ProjectChange } from "../../../worker/supervisor/ipc.ts";
import { type Operation, operationsOf } from "../../operations/worker/api.ts";
import { contract } from "../contract.ts";
import { cloneRepository, parseCloneUrl } from "./clone.ts";
import { settingsCalls, SettingsMenu } from "./settings.ts";

const PROGRESS_INTERVAL_MS = 3_000;
const FOLDER_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}\p{M}_.+ -]*$/u;

/** What the supervisor calls in a helper process. */
export interface ProjectCalls {
  /** Removes pi's trust decision for this path. */
  forgetTrust(folder: string): Promise<void>;
}

export const projects = defineSupervisorFeature(contract, {
  queries: {
    "addable-folders": ({ typed }, supervisor) => matchingChoices(projectsOf(supervisor).listAddable(), typed),
    "removable-projects": ({ typed }, supervisor) => matchingChoices(projectsOf(supervisor).listRemovable(), typed),
    "add-project": ({ operationId, folder }, supervisor) =>
      operationsOf(supervisor).start(operationId, (operation) => projectsOf(supervisor).add(folder, operation)),
    "clone-project": ({ operationId, url, name }, supervisor) =>
      operationsOf(supervisor).start(operationId, (operation) => projectsOf(supervisor).clone(url, name, operation)),
    "remove-project": ({ operationId, name }, supervisor) =>
      operationsOf(supervisor).start(operationId, (operation) => projectsOf(supervisor).remove(name, operation)),
    "project-settings": ({ operationId, name }, supervisor) =>
      operationsOf(supervisor).start(operationId, (operation) => new SettingsMenu(supervisor, operation, name).run()),
  },
  calls: settingsCalls,
  start: (supervisor) =>
    projectsOf(supervisor)
      .removeAbandonedClones()
      .catch((error: unknown) => supervisor.log.warn(describeError(error))),
});

const projectsOf = oncePer(
  ({ config, machine, workerId, changeProjects, withHelper }: Supervisor) =>
    new ProjectOperations({
      root: config.projectRoot,
      home: machine.home.root,
      gitEnv: familyEnvironment(`${workerId}-clone`),
      projects: () => machine.projects,
      change: changeProjects,
      forgetTrust: (folder) => withHelper((call) => remoteCalls<ProjectCalls>(call).forgetTrust(folder)),
    }),
);

interface ProjectPorts extends ProjectCalls {
  readonly root: string | undefined;
  readonly home: string;
  /** Marks git, so that it is ended if the worker is killed. */
  readonly gitEnv: Readonly<Record<string, string>>;
  projects(): readonly Project[];
  /** Resolves when `projects` has the change, with a sentence to add if the edge does not have it yet. */
  change(change: ProjectChange): Promise<string>;
}

class ProjectOperations {
  readonly #ports: ProjectPorts;
  /** A clone is made in a folder whose name starts with this, and is moved into place only when it is complete. */
  readonly #scratchPrefix: string;
  readonly #cloning = new Set<string>();

  constructor(ports: ProjectPorts) {
    this.#ports = ports;
    this.#scratchPrefix = `.tiller-clone-${nameFor(ports.home)}-`;
  }

  /** Removes what a worker of this home left when it was killed during a clone. Call it before any clone starts. */
  async removeAbandonedClones(): Promise<void> {
    const { root } = this.#ports;
    if (root === undefined || !existsSync(root)) return;
    const abandoned = readdirSync(root).filter((name) => name.startsWith(this.#scratchPrefix));
    await Promise.all(abandoned.map((name) => removeFolder(join(root, name))));
  }

  /** The folders that `add` would accept. */
  listAddable(): Choice[] {
    if (this.#ports.root === undefined) return [];
    const root = this.#openRoot();
    return listFolders(root)
      .filter((name) => name.length <= CHOICE_LIMIT && !this.#projectAt(join(root, name)))
      .map((name) => ({ name, value: name }));
  }

  /** The projects that `remove` would accept. */
  listRemovable(): Choice[] {
    if (this.#ports.root === undefined) return [];
    const root = this.#openRoot();
    return this.#ports.projects().flatMap(({ name, folder }) => (isUnder(root, folder) ? { name, value: name } : []));
  }

  async add(typed: string, operation: Operation): Promise<string> {
    operation.show({ title: "Add a project" });
    const folder = findFolder(this.#openRoot(), typed);
    const served = this.#projectAt(folder);
    return served ? `${folder} is already the project ${served.name}.` : this.#serve(folder, "Added");
  }

  async clone(typedUrl: string, typedName: string, operation: Operation): Promise<string> {
    operation.show({ title: "Clone a project" });
    const root = this.#openRoot();
    const source = parseCloneUrl(typedUrl);
    const name = typedName || source.name.replace(/^\.+/, "");
    if (!FOLDER_NAME.test(name) || name.length > NAME_LIMIT)
      throw new Error(
        `The folder needs a plain name, of up to ${NAME_LIMIT} letters, digits, dots and dashes. Give one with name:.`,
      );
    const folder = join(root, name);
    if (this.#cloning.has(folder)) throw new Error(`${name} is being cloned already.`);
    const served = this.#projectAt(folder);
    if (served && existsSync(folder))
      throw new Error(
        `${folder} is already the project ${served.name}. Pick it as the project of /pi, or give the clone another name:.`,
      );
    refuseExisting(folder);
    operation.show({ title: `Clone ${name}`, text: `Cloning ${source.url}` });
    this.#cloning.add(folder);
    try {
      await this.#cloneInto(root, folder, source.url, operation);
    } finally {
      this.#cloning.delete(folder);
    }
    return `${await this.#serve(folder, "Cloned")} Its own pi extensions and settings load only once you trust it.`;
  }

  async remove(typed: string, operation: Operation): Promise<string> {
    operation.show({ title: "Remove a project" });
    const root = this.#openRoot();
    const sought = typed.toLowerCase();
    const all = this.#ports.projects();
    const project =
      all.find(({ name }) => name.toLowerCase() === sought) ??
      all.find(({ folder }) => [folder, relative(root, folder)].includes(typed));
    if (!project)
      throw new Error("This machine has no project of that name. Pick one from the list that appears as you type.");
    const { name, folder } = project;
    if (!isUnder(root, folder))
      throw new Error(
        `${name} is not under ${root}, this machine's TILLER_PROJECT_ROOT. Remove it from the settings or the command line on the machine.`,
      );
    const note = await this.#ports.change({ kind: "remove", folder });
    if (!existsSync(folder)) return `Removed ${name}. Its folder, ${folder}, was already gone.${note}`;
    return `Removed ${name}. Its files are still in ${folder}, and its threads go on.${note}`;
  }

  async #cloneInto(root: string, folder: string, url: string, operation: Operation): Promise<void> {
    const scratch = await mkdtemp(join(root, this.#scratchPrefix));
    let shownAt = Date.now();
    const onProgress = (progress: string): void => {
      if (Date.now() - shownAt < PROGRESS_INTERVAL_MS) return;
      shownAt = Date.now();
      operation.show({ text: `Cloning ${url}\n${progress}` });
    };
    try {
      const { signal } = operation;
      await cloneRepository(url, join(scratch, "clone"), { signal, env: this.#ports.gitEnv, onProgress });
      // The user may have trusted an earlier folder at the same path.
      await this.#ports.forgetTrust(folder);
      signal.throwIfAborted();
      refuseExisting(folder);
      renameSync(join(scratch, "clone"), folder);
    } finally {
      await removeFolder(scratch);
    }
  }

  async #serve(folder: string, verb: string): Promise<string> {
    const note = await this.#ports.change({ kind: "add", folder });
    const name = this.#projectAt(folder)?.name;
    return `${verb} ${name}, in ${folder}. To work in it, pick it as the project of /pi.${note}`;
  }

  #projectAt(folder: string): Project | undefined {
    return this.#ports.projects().find((project) => project.folder === folder);
  }

  #openRoot(): string {
    return openProjectRoot(this.#ports.root, this.#ports.home);
  }
}

function refuseExisting(folder: string): void {
  if (lstatSync(folder, { throwIfNoEntry: false }))
    throw new Error(`${folder} exists already. Use /project add for it, or give the clone another name:.`);
}

function removeFolder(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true, maxRetries: 5 });
}

/** Returns the root's real path, and creates the folder if it is missing. Throws if the setting is not set. */
function openProjectRoot(root: string | undefined, home: string): string {
  if (root === undefined)
    throw new Error(
      `/project works only under TILLER_PROJECT_ROOT, which this machine has not set. Add "TILLER_PROJECT_ROOT": "~/code" to ${settingsFile(home)}, and restart tiller.`,
    );
  try {
    mkdirSync(root, { recursive: true });
    return realpathSync(root);
  } catch (error) {
    throw new Error(`TILLER_PROJECT_ROOT cannot be used (${describeError(error)}): set it to a folder of yours.`);
  }
}

/** The root itself is not under the root. */
function isUnder(root: string, folder: string): boolean {
  return folder !== root && folder.startsWith(root.endsWith(sep) ? root : root + sep);
}

/** Returns the real path of the folder that `typed` names, relative to the root or in full. */
function findFolder(root: string, typed: string): string {
  const text = typed.trim().replace(/^(["'`])(.*)\1$/, "$2");
  const path = resolve(root, text.replace(/^~(?=\/|$)/, homedir()));
  // A phone's keyboard capitalises the first letter.
  const sameLetters = (): string[] => listFolders(root).filter((name) => name.toLowerCase() === text.toLowerCase());
  const [found] = existsSync(path) ? [path] : sameLetters().map((name) => join(root, name));
  const real = found === undefined ? path : realpathSync(found);
  if (!isUnder(root, real)) throw new Error(`That is not a folder under ${root}, this machine's TILLER_PROJECT_ROOT.`);
  if (found === undefined || !statSync(real).isDirectory())
    throw new Error(
      `There is no folder ${relative(root, real)} in ${root}. Pick one from the list, or use /project clone.`,
    );
  return real;
}

/** Lists the visible folders in the root, and those one level down in a folder that is not a repository. */
function listFolders(root: string): string[] {
  const inside = (folder: string): string[] => {
    try {
      return readdirSync(join(root, folder), { withFileTypes: true })
        .filter((entry) => entry.isDirectory() && !entry.name.startsWith("."))
        .map(({ name }) => join(folder, name));
    } catch {
      return [];
    }
  };
  const isRepository = (folder: string): boolean => existsSync(join(root, folder, ".git"));
  const top = inside("");
  return [...top, ...top.flatMap((folder) => (isRepository(folder) ? [] : inside(folder).filter(isRepository)))];
}
