// Starts a system whose projects are git repositories, and uses the commands that show or restore their files.
import { existsSync, mkdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { makeRepo, repoAt } from "./repo.ts";
import { useSystem } from "./system.ts";

export const friend = { id: "42", username: "friend" };

/**
 * `projects` maps each name to `{ files, within, ...settings }`. With null files, the project is not a repository. With
 * `within`, it is that subfolder of the repository, and has that subfolder's name.
 */
export async function useProjects(projects, { prepare = () => {}, ...options } = {}) {
  const repos = {};
  const system = await useSystem({
    settings: { TILLER_ALLOW_USERS: friend.id },
    ...options,
    projectsIn(harness) {
      const all = Object.entries(projects).map(([name, { files, within = "", ...settings }]) => {
        const folder = join(harness.root, name);
        repos[name] = files === null ? repoAt(folder) : makeRepo(folder, files);
        if (files === null) repos[name].write("notes.txt", "");
        mkdirSync(join(folder, within), { recursive: true });
        return { folder: join(folder, within), ...settings };
      });
      prepare(repos, harness);
      return all;
    },
  });
  return {
    system,
    repos,
    worktreeOf: (thread) => repoAt(join(system.home, "worktrees", thread.id)),
    /** Opens a thread in a project, in which pi runs one command. */
    async start(project, command, more) {
      const thread = await system.newChannel().open(`$ ${command}`, { project, ...more });
      await thread.waitForIdle(/^Output: /);
      return thread;
    },
  };
}

/** Does something in a thread, and returns the first later message that matches. */
export async function thenShows(thread, act, pattern) {
  const earlier = new Set(thread.channel.messages);
  await act();
  return thread.until(() => thread.channel.messages.find((each) => !earlier.has(each) && pattern.test(each.content)));
}

const RESTORED = /^(\*\*(Undid|Undo|Brought back|Reverted)|⚠ \*\*Nothing was changed)|\n-# ⚠ Failed/;

/** Uses /undo, and returns its plan or its result. */
export const askToUndo = (thread, values) => thenShows(thread, () => thread.command("undo", values), RESTORED);

/** Like `askToUndo`, but confirms a plan that has no conflict. */
export async function undo(thread, values) {
  const shown = await askToUndo(thread, values);
  return shown.content.startsWith("**Undo") ? pressAndRestore(thread, shown, "Undo") : shown;
}

export const pressAndRestore = (thread, message, label) =>
  thenShows(thread, () => thread.press(message, label), RESTORED);

/** Uses /diff, and returns its summary and its page of code. */
export async function review(thread, values) {
  const page = await thenShows(thread, () => thread.command("diff", values), /\n-# File 1 of/);
  return { page, summary: thread.channel.messages.findLast(({ content }) => /^\*\*\d+ files? changed/.test(content)) };
}

export const numberedLines = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");

/** A project's default settings: a worktree for each thread, in the sandbox. */
export const DEFAULTS = { worktree: true, isWorktreeDefault: true, sandbox: { hosts: [], write: [], isDefault: true } };

/** Like `useProjects`, for projects whose settings are the defaults unless they are given. */
export async function useDefaultProjects(projects, options) {
  const withDefaults = Object.entries(projects).map(([name, settings]) => [name, { ...DEFAULTS, ...settings }]);
  const used = await useProjects(Object.fromEntries(withDefaults), { withHooks: false, ...options });
  const { system } = used;
  return {
    ...used,
    hasWorktree: ({ id }) => existsSync(join(system.home, "worktrees", id)),
    /** Restarts the worker, whose clean-up then finds that these threads were last used this many days ago. */
    async leaveIdle(threads, days = 2) {
      await system.worker.stop();
      const then = Date.now() / 1000 - days * 24 * 3600;
      // The most recently used thread is examined first.
      for (const [index, { id }] of threads.entries())
        utimesSync(join(system.home, "threads", `${id}.json`), then - index, then - index);
      await system.startWorker();
    },
  };
}

/** Has pi run a command, and returns the output as the model got it. */
export async function run(thread, command) {
  const newMessages = thread.trackNewMessages();
  await thread.say(`$ ${command}`);
  await thread.until(() => newMessages().some(({ content }) => content.startsWith("Output: ")));
  await thread.waitForIdle(/./);
  return thread.harness.requests.at(-1).messages.at(-1).text.trimEnd();
}

/** All that tiller has told the model about its working directory, as of the latest request. */
export function notesOf(system) {
  return system
    .modelSaw()
    .filter((text) => text.startsWith("About your working directory"))
    .join("\n");
}
