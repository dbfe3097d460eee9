/** The features of a session process. Their order does not matter. */
export { history } from "./history/worker/index.ts";
export { landing } from "./landing/worker/index.ts";
export { login } from "./login/worker/index.ts";
export * as operations from "./operations/contract.ts";
export { processes } from "./processes/worker.ts";
export { projects } from "./projects/worker/index.ts";
export { pullRequests } from "./pull-requests/worker/index.ts";
export { review } from "./review/worker/index.ts";
export { run } from "./run/worker.ts";
export { schedules } from "./schedules/worker/index.ts";
export { settings } from "./settings/worker.ts";
export { sideTasks } from "./side-tasks/worker.ts";
export { snapshots } from "./snapshots/worker/index.ts";
export { startFrom } from "./start-from/worker/index.ts";
export { undo } from "./undo/worker/index.ts";
export * as voice from "./voice/contract.ts";
export { worktrees } from "./worktrees/worker/index.ts";
