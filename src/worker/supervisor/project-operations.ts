/** `/project add`, `clone` and `remove`. The CLI saves each change, and tells the edge. */
import { existsSync, lstatSync, readdirSync, renameSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { nameFor } from "../../host/home.ts";
import type { Project } from "../../host/project.ts";
import { type Choice, CHOICE_LIMIT } from "../../protocol/choices.ts";
import { NAME_LIMIT } from "../../protocol/fields.ts";
import { parseCloneUrl } from "../git/clone-url.ts";
import { cloneRepository } from "../git/clone.ts";
import type { ProjectChange } from "./ipc.ts";
import type { Operation } from "./operations.ts";
import { findFolder, isUnder, listFolders, openProjectRoot } from "./project-root.ts";

const PROGRESS_INTERVAL_MS = 3_000;
const FOLDER_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}\p{M}_.+ -]*$/u;

export interface ProjectPorts {
  readonly root: string | undefined;
  readonly home: string;
  /** Marks git, so that it is ended if the worker is killed. */
  readonly gitEnv: Readonly<Record<string, string>>;
  projects(): readonly Project[];
  /** Resolves when `projects` has the change, with a sentence to add if the edge does not have it yet. */
  change(change: ProjectChange): Promise<string>;
  /** Removes pi's trust decision for this path. */
  forgetTrust(folder: string): Promise<void>;
}

export class ProjectOperations {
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
