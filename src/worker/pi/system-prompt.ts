/** What pi's system prompt says about where the person is, and where pi works. */
import type { WorkspaceRecord } from "../../host/workspace-records.ts";

export function describeSetting({ worktree }: WorkspaceRecord): string {
  const place = worktree
    ? `You work in a clone of the project of your own, on the branch ${worktree.branch}, whose base is ${worktree.base}. Stay on that branch: the user gets your commits from it.`
    : "You work in the project's own folder, which the user and other agents may be changing too.";
  return [
    "The user reads this conversation in a Discord chat, often on a phone, and is not at this machine.",
    "Keep answers short. They cannot open local paths or localhost links: name a file by its path in the project,",
    "quote what matters, and use send_file for a file or an image.",
    place,
  ].join(" ");
}
