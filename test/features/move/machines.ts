// Importing this starts two real workers on one edge. Each serves its own clone of one repository, in a sandbox.
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach } from "node:test";
import { joinEdge } from "../../../src/cli/join.ts";
import { ServedProjects } from "../../../src/cli/served-projects.ts";
import { WorkerProcess } from "../../../src/cli/worker-process.ts";
import { openHome } from "../../../src/host/home.ts";
import { createLog } from "../../../src/host/log.ts";
import { readRecord } from "../../../src/host/workspace-records.ts";
import { startGitHub } from "../../../src/playground/github/server.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { startProxy } from "../../support/proxy.ts";
import { makeRepo, repoAt } from "../../support/repo.ts";
import { useSystem } from "../../support/system.ts";
import { eventually, firstLine, readSessionHistory } from "../../support/basics.ts";

export const friend = { id: "42", username: "friend" };
const FILES = { "README.md": "hello\n", "a.txt": "a\n", "old/b.txt": "b\n", ".gitignore": "*.log\nbuilt\n" };
const sandboxOf = ({ pipes }) => (NEEDS_SANDBOX.skip ? undefined : { hosts: [], write: [pipes] });
const started = [];
after(() => Promise.all(started.map((machine) => machine.dispose())));

const scratch = mkdtempSync(join(tmpdir(), "tiller-github-"));
export const github = await startGitHub(scratch);
after(() => github.close().then(() => rmSync(scratch, { recursive: true })));
const pullRequestPollMs = 400;

export const system = await useSystem({
  env: github.env,
  pullRequestPollMs,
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

const origin = await github.addRepository("acme/app", system.folder);
laptop.repo.git("remote", "add", "origin", origin);
laptop.repo.git("update-ref", "refs/remotes/origin/main", "main");

/** Starts another machine, with a clone of the laptop's repository as it is now, unless `isUnrelated`. */
export async function addMachine(name, { users = [], isUnrelated = false, preparesWorktrees, ...settings } = {}) {
  const folder = join(system.root, `${name}-app`);
  if (isUnrelated) makeRepo(folder, { "other.txt": "another project\n" });
  else laptop.repo.git("clone", "--quiet", "--no-local", system.folder, folder);
  const machine = describeMachine(name, join(system.root, name), folder);
  machine.repo.git("config", "user.name", name);
  machine.repo.git("config", "user.email", `${name}@example.invalid`);
  if (!isUnrelated) machine.repo.git("remote", "set-url", "origin", origin);
  const usual = { worktree: true, approvals: false, approvalMinutes: 60, spendCap: 0, sandbox: sandboxOf(system) };
  const projects = [{ name: `${name}-app`, folder, ...usual, setup: `echo ${name} > built`, ...settings }];
  const [, code] = /--code (\w+)/.exec((await system.general.command("machine pair")).original.content);
  const profile = { name, projects: [`${name}-app`], users, guardedProjects: [], timeZone: "UTC", code };
  const { token } = (await joinEdge(machine.home, system.edge.url, "local", profile)).edge;
  const proxy = await startProxy(() => Number(new URL(system.edge.url).port));
  const logLevel = process.env.TILLER_LOG ?? "silent";
  const log = createLog(name, logLevel);
  const served = { settings: { TILLER_HOME: machine.home.root, projects: [] }, initial: projects, log, announce() {} };
  const worker = new WorkerProcess({ ...system.env, ...github.env }, log);
  const config = { edge: { url: proxy.url, token }, home: machine.home.root, projects, logLevel, fileOrigins: [] };
  await worker.start({ ...config, pullRequestPollMs, preparesWorktrees }, new ServedProjects(served));
  started.push({ dispose: () => worker.stop().then(() => proxy.stop()) });
  return Object.assign(machine, { proxy, token, kill: () => process.kill(worker.pid, "SIGKILL") });
}

/** Opens a thread, by default on the laptop, and waits for the answer to its first command. */
export async function openThread(command = "true", project = "My App (v2)") {
  const thread = await system.newChannel().open(`$ ${command}; echo ready`, { project });
  await thread.waitForIdle(/^Output: [^]*ready/);
  return thread;
}

const OUTCOME = /^(<@\d+> )?(✓ This thread is now on|✕ Not moved)/;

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

/** The user messages in the thread's session file on that machine, each up to its first line break. */
export function readOn({ home }, thread) {
  return readSessionHistory(home.root, thread.id).flatMap(({ role, text }) => (role === "user" ? firstLine(text) : []));
}

/** Holds up every script that has `gate.command` in it, for as long as the gate is closed. */
export function newGate(name) {
  const [closed, reached] = ["closed", "reached"].map((end) => join(system.pipes, `${name}.${end}`));
  afterEach(() => rmSync(closed, { force: true }));
  return {
    command: `while [ -e "${closed}" ]; do touch "${reached}"; sleep 0.05; done`,
    close() {
      rmSync(reached, { force: true });
      writeFileSync(closed, "");
    },
    reached: () => eventually(() => existsSync(reached)),
    open: () => rmSync(closed, { force: true }),
  };
}

/** A new worktree's checkout on that machine, and so the unpacking of a move, runs this script. */
export function setCheckoutHook({ repo }, script) {
  mkdirSync(join(repo.folder, ".git/hooks"), { recursive: true });
  writeFileSync(join(repo.folder, ".git/hooks/post-checkout"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

export function setOnline({ proxy }, isOnline) {
  proxy.isOff = !isOnline;
  if (!isOnline) proxy.cut();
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
