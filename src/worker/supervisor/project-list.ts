/** The worker's copy of the machine's projects. The CLI owns the list, so a change is a request to it. */
import type { Cli, ProjectChange, WorkerConfig } from "./ipc.ts";

export class ProjectList {
  current: WorkerConfig["projects"];
  readonly #cli: Cli;
  readonly #onChange: () => void;

  constructor(initial: WorkerConfig["projects"], cli: Cli, onChange: () => void) {
    this.current = initial;
    this.#cli = cli;
    this.#onChange = onChange;
  }

  /** Resolves when `current` has the change, with a sentence to add if the edge does not have it yet. */
  async change(change: ProjectChange): Promise<string> {
    const outcome = await this.#cli.changeProjects(change);
    if (outcome.kind === "refused") throw new Error(outcome.cause);
    return outcome.kind === "done" ? "" : ` Discord's list of projects does not show this yet. ${outcome.cause}`;
  }

  replace(projects: WorkerConfig["projects"]): void {
    this.current = projects;
    this.#onChange();
  }
}
