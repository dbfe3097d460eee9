// One machine: a user's folder with a home and a project, and the long-running `tiller` on it.
import { join } from "node:path";
import { spawnTiller } from "../support/program.ts";
import { writeFiles } from "../support/repo.ts";
import { listOwnProcesses, ProcessMeter } from "./processes.ts";

export class Machine {
  /** Every long-running `tiller` so far. The last one is the current one. */
  programs = [];
  meter = new ProcessMeter();
  #env;

  constructor(name, { root, home }, env) {
    Object.assign(this, { name, root, home, project: `${name}-app` });
    this.folder = join(root, this.project);
    this.#env = { ...env, TILLER_HOME: home, TILLER_MACHINE_NAME: name };
  }

  get program() {
    return this.programs.at(-1);
  }

  worktreeOf(thread) {
    return join(this.home, "worktrees", thread.id);
  }

  configure(projectSettings) {
    writeFiles(this.home, {
      "settings.json": JSON.stringify({ projects: [{ path: this.folder, ...projectSettings }] }),
    });
  }

  /** `command` is a release's program. The default is this checkout's. */
  start(args, command) {
    this.programs.push(spawnTiller(args, this.#env, { command }));
  }

  /** Runs another `tiller` command on the same home, and returns its exit code. */
  run(args, input) {
    return spawnTiller(args, this.#env, { input }).ended;
  }

  async killWorker() {
    const worker = (await listOwnProcesses(this.program.pid)).find(({ role }) => role === "worker");
    process.kill(worker.pid, "SIGKILL");
  }

  /** `how` is "SIGTERM", or "SIGKILL" or "Ctrl-C" for the whole process group. */
  async stop(how = "SIGTERM") {
    if (!this.program || this.program.hasEnded) return;
    if (how === "SIGTERM") this.program.kill();
    else process.kill(-this.program.pid, how === "SIGKILL" ? "SIGKILL" : "SIGINT");
    await this.program.exited;
  }
}
