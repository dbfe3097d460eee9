/** The worker's copy of the machine's projects. The CLI owns the list, so a change is a request to it. */
import type { ProjectChange, ProjectsChanged, WorkerCommand, WorkerConfig, WorkerReport } from "./ipc.ts";

export class ProjectList {
  current: WorkerConfig["projects"];
  readonly #report: (report: WorkerReport) => void;
  readonly #onChange: () => void;
  readonly #pending = new Map<number, (outcome: ProjectsChanged["outcome"]) => void>();
  #lastNumber = 0;

  constructor(initial: WorkerConfig["projects"], report: (report: WorkerReport) => void, onChange: () => void) {
    this.current = initial;
    this.#report = report;
    this.#onChange = onChange;
  }

  /** Resolves when `current` has the change, with a sentence to add if the edge does not have it yet. */
  async change(change: ProjectChange): Promise<string> {
    const number = ++this.#lastNumber;
    const outcome = await new Promise<ProjectsChanged["outcome"]>((resolve) => {
      this.#pending.set(number, resolve);
      this.#report({ kind: "change-projects", number, change });
    });
    this.#pending.delete(number);
    if (outcome.kind === "refused") throw new Error(outcome.cause);
    return outcome.kind === "done" ? "" : ` Discord's list of projects does not show this yet. ${outcome.cause}`;
  }

  receive(command: Extract<WorkerCommand, { kind: "projects" | "projects-changed" }>): void {
    if (command.kind === "projects-changed") return this.#pending.get(command.number)?.(command.outcome);
    this.current = command.projects;
    this.#onChange();
  }
}
