// Importing this starts two real workers on one edge. Each serves its own clone of one repository, in a sandbox.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";
import { joinEdge } from "../../../src/cli/join.ts";
import { ServedProjects } from "../../../src/cli/served-projects.ts";
import { WorkerProcess } from "../../../src/cli/worker-process.ts";
import { openHome } from "../../../src/host/home.ts";
import { createLog } from "../../../src/host/log.ts";
import { readRecord } from "../../../src/host/workspace-records.ts";
import { startProxy } from "../../support/proxy.ts";
import { makeRepo, repoAt } from "../../support/repo.ts";
import { useSystem } from "../../support/system.ts";
import { eventually } from "../../support/basics.ts";

export const friend = { id: "42", username: "friend" };
const FILES = { "README.md": "hello\n", "a.txt": "a\n", "old/b.txt": "b\n", ".gitignore": "*.log\nbuilt\n" };
const sandboxOf = ({ pipes }) => ({ hosts: [], write: [pipes] });
const started = [];
after(() => Promise.all(started.map((machine) => machine.dispose())));

export const system = await useSystem({
  withHooks: false,
  settings: { TILLER_ALLOW_USERS: friend.id },
  projectsIn(harness) {
    makeRepo(harness.folder, FILES);
    return [{ worktree: true, sandbox: sandboxOf(harness), setup: "echo laptop > built" }];
  },
});

function describeMachine(name, root, folder) {
  const home = openHome(root);
  const worktreeOf = (thread) => join(home.worktrees, thread.id);
  return {
    name,
    home,
    repo: repoAt(folder),
    worktreeOf: (thread) => repoAt(worktreeOf(thread)),
    recordOf: (thread) => readRecord(home, thread.id),
    has: (thread) => existsSync(worktreeOf(thread)) || readRecord(home, thread.id) !== null,
  };
}

export const laptop = {
  ...describeMachine("laptop", system.home, system.folder),
  proxy: system.proxy,
  kill: () => system.killWorker(),
};

/** Starts another machine, with a clone of the laptop's repository as it is now. */
export async function addMachine(name, { users = [], prepare = () => {}, ...settings } = {}) {
  const folder = join(system.root, `${name}-app`);
  laptop.repo.git("clone", "--quiet", system.folder, folder);
  const machine = describeMachine(name, join(system.root, name), folder);
  machine.repo.git("config", "user.name", name);
  machine.repo.git("config", "user.email", `${name}@example.invalid`);
  prepare(machine.repo);
  const usual = { worktree: true, approvals: false, approvalMinutes: 60, spendCap: 0, sandbox: sandboxOf(system) };
  const projects = [{ name: `${name}-app`, folder, ...usual, setup: `echo ${name} > built`, ...settings }];
  const [, code] = /--code (\w+)/.exec((await system.general.command("machine pair")).original.content);
  const profile = { name, projects: [`${name}-app`], users, guardedProjects: [], timeZone: "UTC", code };
  const { token } = (await joinEdge(machine.home, system.edge.url, "local", profile)).edge;
  const proxy = await startProxy(() => Number(new URL(system.edge.url).port));
  const logLevel = process.env.TILLER_LOG ?? "silent";
  const log = createLog(name, logLevel);
  const served = { settings: { TILLER_HOME: machine.home.root, projects: [] }, initial: projects, log, announce() {} };
  const worker = new WorkerProcess(system.env, log);
  const config = { edge: { url: proxy.url, token }, home: machine.home.root, projects, logLevel, fileOrigins: [] };
  await worker.start(config, new ServedProjects(served));
  started.push({ dispose: () => worker.stop().then(() => proxy.stop()) });
  return Object.assign(machine, { proxy, token, kill: () => process.kill(worker.pid, "SIGKILL") });
}

/** Opens a thread on the laptop, and waits for the answer to its first command. */
export async function openThread(command = "true") {
  const thread = await system.newChannel().open(`$ ${command}; echo ready`, { project: "My App (v2)" });
  await thread.waitForIdle(/^Output: [^]*ready/);
  return thread;
}

export const OUTCOME = /^(<@\d+> )?(✓ This thread is now on|✕ Not moved)/;

/** Uses /move, and returns a function that waits for the message with its outcome. */
export async function beginMove(thread, { name }, user) {
  const newMessages = thread.trackNewMessages();
  await eventually(async () => {
    const { original } = await thread.command("move", { machine: name }, user);
    // A machine that has just restarted can still be connecting.
    if (!/^Moving|is offline/.test(original.content)) throw new Error(original.content);
    return original.content.startsWith("Moving");
  });
  return async () => (await thread.until(() => newMessages().find(({ content }) => OUTCOME.test(content)))).content;
}

export async function move(thread, machine, user) {
  return (await beginMove(thread, machine, user))();
}

export async function hubRows(...tables) {
  const { rows } = await (await fetch(`${system.edge.url}/probe-hub`)).json();
  return rows.filter(({ tbl }) => tables.includes(tbl));
}

/** Waits until the edge has no trace of any move, and only that machine has the thread. */
export async function settlesOn(thread, owner, other) {
  await eventually(async () => (await hubRows("moves", "move-pieces")).length === 0);
  await eventually(() => owner.has(thread) && !other.has(thread));
}
