// One system for the stories about finishing work from a phone. Each story has a repository of its own.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { makeRepo, repoAt } from "../../support/repo.ts";
import { useSystem } from "../../support/system.ts";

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
