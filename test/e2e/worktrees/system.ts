// Projects with the default settings: a worktree for each thread, in the sandbox.
import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { useProjects } from "../phone/system.ts";

export const DEFAULTS = { worktree: true, isWorktreeDefault: true, sandbox: { hosts: [], write: [], isDefault: true } };

/** Like `useProjects`, for projects whose settings are the defaults unless they are given. */
export async function useDefaultProjects(projects, options) {
  const withDefaults = Object.entries(projects).map(([name, settings]) => [name, { ...DEFAULTS, ...settings }]);
  const used = await useProjects(Object.fromEntries(withDefaults), { withHooks: false, ...options });
  const { system } = used;
  return {
    ...used,
    hasWorktree: ({ id }) => existsSync(join(system.home, "worktrees", id)),
    /** Restarts the worker, whose clean-up then finds that these threads were last used two days ago. */
    async leaveIdle(threads) {
      await system.worker.stop();
      const then = Date.now() / 1000 - 2 * 24 * 3600;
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
