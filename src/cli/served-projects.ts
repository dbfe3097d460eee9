/** The projects that this machine serves now: those that it was started with, and the changes that `/project` made. */
import { projectChangesFile } from "../host/home.ts";
import type { Log } from "../host/log.ts";
import { PROJECTS_LIMIT } from "../protocol/joining.ts";
import { describeError } from "../protocol/text.ts";
import type { ProjectChange, ProjectChangeOutcome } from "../worker/supervisor/ipc.ts";
import { EdgeUnavailableError } from "./join.ts";
import { LiveSettings } from "./live-settings.ts";
import {
  describeProject,
  type ProjectChanges,
  type Projects,
  readProjectChanges,
  withoutFolders,
  writeProjectChanges,
} from "./projects.ts";
import { retry } from "./retry.ts";
import type { Settings } from "./settings.ts";

interface ServedProjectsOptions {
  readonly settings: Settings;
  /** The projects from the command line or the settings. */
  readonly initial: Projects;
  readonly log: Log;
  /** Gives the edge the list, by joining it again. */
  announce(projects: Projects): Promise<unknown>;
}

export class ServedProjects {
  readonly #options: ServedProjectsOptions;
  readonly #live: LiveSettings;
  #current: Projects;
  #announcing: Promise<unknown> = Promise.resolve();

  constructor(options: ServedProjectsOptions) {
    this.#options = options;
    this.#live = new LiveSettings(options.settings);
    this.#current = this.#withChanges(readProjectChanges(options.settings.TILLER_HOME)) ?? options.initial;
  }

  /** The first is the default. */
  get current(): Projects {
    const [first, ...rest] = this.#current;
    return [this.#live.applyTo(first), ...rest.map((project) => this.#live.applyTo(project))];
  }

  /** Says which of the initial projects are not served, or is null if all are. */
  get note(): string | null {
    const { initial, settings } = this.#options;
    const removed = initial.filter(({ folder }) => !this.#serves(folder)).map(({ folder }) => folder);
    if (removed.length === 0) return null;
    return `/project remove took out ${new Intl.ListFormat("en").format(removed)}: undo that with /project add, or in ${projectChangesFile(settings.TILLER_HOME)}.`;
  }

  /** Saves the change, and throws if it cannot be made. The edge is told of a changed list afterwards, by `announce`. */
  apply(change: ProjectChange): void {
    if (change.kind === "reload") return this.#live.reload();
    if (change.kind !== "set" && change.kind !== "set-env") return this.#addOrRemove(change.kind, change.folder);
    if (!this.#serves(change.folder))
      throw new Error("The machine no longer serves that project. Add it again, and then change its settings.");
    this.#live.save(change);
    const key = change.kind === "set" ? change.key : "env";
    this.#options.log.info({ folder: change.folder, setting: key }, "A project's setting was changed.");
  }

  #addOrRemove(kind: "add" | "remove", folder: string): void {
    const { settings, initial, log } = this.#options;
    if (this.#serves(folder) === (kind === "add")) return;
    if (kind === "add" && this.#current.length >= PROJECTS_LIMIT)
      throw new Error(`A machine serves ${PROJECTS_LIMIT} projects at most. Remove one first.`);
    const changes = withoutFolders(readProjectChanges(settings.TILLER_HOME), [folder]);
    if (kind === "remove") changes.removed.push(folder);
    else {
      const others = [...initial, ...this.#current].filter((project) => project.folder !== folder);
      changes.added.push({ folder, name: describeProject(settings, folder, others).name });
    }
    const next = this.#withChanges(changes);
    if (!next) throw new Error("That is this machine's only project, and it needs one. Add another first.");
    writeProjectChanges(settings.TILLER_HOME, changes);
    this.#current = next;
    log.info({ folder }, kind === "add" ? "A project was added." : "A project was removed.");
  }

  /** Resolves after the first attempt. If the edge was unavailable, the attempts go on until it has the list. */
  announce(): Promise<ProjectChangeOutcome> {
    const { promise, resolve } = Promise.withResolvers<ProjectChangeOutcome>();
    // The calls never overlap, so that an older list cannot overtake a newer one.
    const attempt = (): Promise<unknown> => {
      const call = this.#announcing.then(() => this.#options.announce(this.#current));
      this.#announcing = call.catch(() => {});
      return call;
    };
    const onFailure = (error: unknown): void => {
      this.#options.log.warn(`The edge does not have the new list of projects. ${describeError(error)}`);
      resolve({ kind: "unannounced", cause: describeError(error) });
    };
    retry(attempt, { on: [EdgeUnavailableError], onRetry: onFailure }).then(() => resolve({ kind: "done" }), onFailure);
    return promise;
  }

  #serves(folder: string): boolean {
    return this.#current.some((project) => project.folder === folder);
  }

  /** Returns null if no project would be left. */
  #withChanges({ added, removed }: ProjectChanges): Projects | null {
    const { settings, initial } = this.#options;
    const all = [...initial];
    for (const { folder, name } of added)
      if (!all.some((project) => project.folder === folder)) all.push(describeProject(settings, folder, all, name));
    const [first, ...rest] = all.filter(({ folder }) => !removed.includes(folder)).slice(0, PROJECTS_LIMIT);
    return first ? [first, ...rest] : null;
  }
}
