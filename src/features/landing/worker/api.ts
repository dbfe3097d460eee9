/** What other features use to commit, push and update a thread's work, and to propose a text for it. */
export { commitWork } from "./commit.ts";
export { askForText, listOwnFiles, proposeCommit, Proposer, withoutSecretLines } from "./proposals.ts";
export { BehindRemoteError, findDestination, orRejection, push, requireDestination } from "./push.ts";
export { baseFinders, fetchForWorktree, findRemoteBase, mergeIntoWorktree } from "./update.ts";
