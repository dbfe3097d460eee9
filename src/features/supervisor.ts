/** The features of the supervisor. Their order does not matter. It needs the contract even of one that has no code here. */
export * as history from "./history/contract.ts";
export * as landing from "./landing/contract.ts";
export { login } from "./login/worker/supervisor.ts";
export { operations } from "./operations/worker/supervisor.ts";
export { processes } from "./processes/supervisor.ts";
export { projects } from "./projects/worker/supervisor.ts";
export { pullRequests } from "./pull-requests/worker/supervisor.ts";
export { review } from "./review/worker/supervisor.ts";
export * as run from "./run/contract.ts";
export { schedules } from "./schedules/worker/supervisor.ts";
export * as settings from "./settings/contract.ts";
export * as sideTasks from "./side-tasks/contract.ts";
export { snapshots } from "./snapshots/worker/supervisor.ts";
export * as startFrom from "./start-from/contract.ts";
export * as undo from "./undo/contract.ts";
export { voice } from "./voice/supervisor.ts";
export { worktrees } from "./worktrees/worker/supervisor.ts";
