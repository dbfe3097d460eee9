// The system that the features' main paths share. Its projects have the default settings, except that they have no
// sandbox on a machine where none can start.
import { firstLine } from "../support/basics.ts";
import { useDefaultProjects } from "../support/projects.ts";
import { transcription } from "../support/recogniser.ts";
import { writeFiles } from "../support/repo.ts";
import { NEEDS_SANDBOX } from "../support/sandbox.ts";

const project = {
  files: { "a.txt": "a\n", ".gitignore": "built\n" },
  ...(NEEDS_SANDBOX.skip && { sandbox: undefined }),
};

/** `app` has the shared thread. `library` is for a test that changes the user's repository, and `checked` has a check. */
export const { system, repos, start, worktreeOf, hasWorktree } = await useDefaultProjects(
  {
    app: { ...project, setup: "echo new > built" },
    library: project,
    checked: { ...project, check: "cat a.txt; grep -q good a.txt" },
  },
  {
    transcription,
    hasProjectRoot: true,
    workerSettings: NEEDS_SANDBOX.skip ? { TILLER_SANDBOX: false } : {},
    prepare(_, { agentDir, model }) {
      model.configure(agentDir, {}, [{ id: "thinker", name: "Thinker", reasoning: true }]);
      writeFiles(agentDir, { "prompts/check.md": "---\ndescription: Check a file\n---\nCheck $1 with care." });
    },
  },
);
await system.discord.gateway.connected();

let opened;

/**
 * Returns an idle thread in `app`, which saves each test the start of a process, a worktree and a sandbox. Other tests
 * use it before and after, so a test relies only on its own files and messages, and leaves the thread idle. `newlyRead`
 * lists the first line of each message that pi has read since this call.
 */
export async function sharedThread() {
  const thread = await (opened ??= start("app", "true"));
  const earlier = thread.read.length;
  return { thread, newlyRead: () => thread.read.slice(earlier).map(firstLine) };
}
