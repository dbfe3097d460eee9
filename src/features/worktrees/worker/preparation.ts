/** Decides when a worktree is prepared, and when one that no thread has taken is removed. One is prepared at a time. */
import { listRecords } from "../../../host/workspace-records.ts";
import { describeError } from "../../../protocol/text.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import type { Supervisor } from "../../../worker/feature-api/supervisor.ts";
import { SANDBOX_EXPIRING_MS } from "../../../worker/sandbox/spec.ts";
import { remoteCalls } from "../../../worker/session/ipc.ts";
import type { PrepareCalls, PrepareRequest } from "./calls.ts";
import { listPrepared, type Prepared, removePrepared, removeUnfinished } from "./prepared.ts";

const DAY_MS = 24 * 60 * 60_000;
const TIMEOUT_MS = 30 * 60_000;
/** A setup that has not succeeded after this long has probably failed or been stopped. */
const SETUP_WAIT_MS = 5 * 60_000;

export const preparationOf = oncePer((supervisor: Supervisor) => new Preparation(supervisor));

class Preparation {
  readonly #supervisor: Supervisor;
  /** The folders of the projects whose turn has yet to come. */
  readonly #waiting = new Set<string>();
  /** By the project's folder, the timers of the requests that wait for a thread's setup. */
  readonly #postponed = new Map<string, NodeJS.Timeout>();
  #last: Promise<void> = Promise.resolve();

  constructor(supervisor: Supervisor) {
    this.#supervisor = supervisor;
  }

  request(request: PrepareRequest, mayPostpone: boolean = true): void {
    const { config, machine, withHelper, log } = this.#supervisor;
    const { projectFolder } = request;
    if (!config.preparesWorktrees || this.#waiting.has(projectFolder)) return;
    this.#waiting.add(projectFolder);
    this.#enqueue(async () => {
      this.#waiting.delete(projectFolder);
      clearTimeout(this.#postponed.get(projectFolder));
      if (mayPostpone && this.#hasUnfinishedSetup(projectFolder)) {
        this.#postponed.set(projectFolder, setTimeout(() => this.request(request, false), SETUP_WAIT_MS).unref());
        return;
      }
      await withHelper(
        (call) => remoteCalls<PrepareCalls>(call).prepareWorktree(request),
        AbortSignal.timeout(TIMEOUT_MS),
      ).catch((error: unknown) => log.info(`No worktree was prepared for ${projectFolder}: ${describeError(error)}`));
      await removeUnfinished(machine.home);
    });
  }

  removeUnwanted(): void {
    const { config, machine } = this.#supervisor;
    const { home } = machine;
    const isWanted = ({ projectFolder, preparedAt }: Prepared): boolean =>
      config.preparesWorktrees === true &&
      // An older worktree is about to lose its sandbox's home, and the toolchains may have changed since its setup.
      Date.now() - preparedAt < SANDBOX_EXPIRING_MS &&
      machine.projects.some(({ folder, sandbox }) => folder === projectFolder && sandbox) &&
      listRecords(home).some(
        ({ record, usedAt }) => record.project.folder === projectFolder && Date.now() - usedAt < DAY_MS,
      );
    this.#enqueue(async () => {
      for (const prepared of listPrepared(home)) if (!isWanted(prepared)) await removePrepared(home, prepared.id);
      await removeUnfinished(home);
    });
  }

  /**
   * Even at a low priority, a second install would slow one for which somebody waits. That thread makes a request of its
   * own when its setup has succeeded.
   */
  #hasUnfinishedSetup(projectFolder: string): boolean {
    const { machine, isInUse } = this.#supervisor;
    return listRecords(machine.home).some(
      ({ threadId, record: { project, worktree } }) =>
        project.folder === projectFolder && worktree?.setup && !worktree.isUntrusted && isInUse(threadId),
    );
  }

  #enqueue(work: () => Promise<void>): void {
    this.#last = this.#last.then(work).catch(() => {});
  }
}
