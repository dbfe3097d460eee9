// The two machines of a chaos run. Each has a real worker, its own home, and its own clone of one repository.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { joinEdge } from "../../src/cli/join.ts";
import { projectsOf } from "../../src/cli/projects.ts";
import { ServedProjects } from "../../src/cli/served-projects.ts";
import { readSettings } from "../../src/cli/settings.ts";
import { WorkerProcess } from "../../src/cli/worker-process.ts";
import { openHome } from "../../src/host/home.ts";
import { createLog } from "../../src/host/log.ts";
import { startProxy } from "../support/proxy.ts";
import { repoAt } from "../support/repo.ts";

export const POOL = { idleMs: 2_000, hangMs: 8_000 };

/** As `tiller start` serves a git project with no setting: each thread has a worktree and a sandbox. */
export const defaultProjects = (home, folder) => projectsOf(readSettings({ TILLER_HOME: home }), [folder]);

function describe(name, home, folder, proxy, worker, stop = () => {}) {
  const has = ({ id }) => existsSync(join(home, "threads", `${id}.json`));
  return { name, home, folder, proxy, has, pid: () => worker.pid, stop };
}

/** The first is the system's own. */
export async function startMachines(system) {
  const [home, folder] = [openHome(join(system.root, "server")), join(system.root, "server-app")];
  repoAt(system.folder).git("clone", "--quiet", "--no-local", system.folder, folder);
  const projects = defaultProjects(home.root, folder);
  const [, code] = /--code (\w+)/.exec((await system.general.command("machine pair")).original.content);
  const profile = { name: "server", projects: projects.map(({ name }) => name), users: [], code };
  const { token } = (await joinEdge(home, system.edge.url, "local", profile)).edge;
  const proxy = await startProxy(() => Number(new URL(system.edge.url).port));
  const logLevel = process.env.TILLER_LOG ?? "silent";
  const log = createLog("server", logLevel);
  const worker = new WorkerProcess(system.env, log);
  const settings = { TILLER_HOME: home.root, projects: [] };
  await worker.start(
    { edge: { url: proxy.url, token }, home: home.root, projects, logLevel, pool: POOL, fileOrigins: [] },
    new ServedProjects({ settings, initial: projects, log, announce() {} }),
  );
  return [
    describe("laptop", system.home, system.folder, system.proxy, system.worker),
    describe("server", home.root, folder, proxy, worker, () => worker.stop().then(() => proxy.stop())),
  ];
}
