/** What a session, its jobs and its queries are given by the process that they run in. session-main.ts creates it. */
import type { PiSchedule } from "../../protocol/pi-schedules.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import type { ChildTracker } from "../session/child-tracker.ts";
import type { MachineConfig } from "../session/ipc.ts";
import type { JobRunner } from "./job-runner.ts";
import type { WorkerPlugin } from "./plugin.ts";

export interface SessionContext extends Omit<MachineConfig, "plugin"> {
  readonly children: ChildTracker;
  readonly runJob: JobRunner;
  /** Asks the edge what pi has scheduled in this thread. */
  readonly listSchedules: () => Promise<PiSchedule[]>;
  /** Null outside the playground. */
  readonly plugin: WorkerPlugin | null;
  /** Has the supervisor end the process. `cause` completes "This thread's pi process ". */
  crash(cause: string): void;
  /** Tells the supervisor that the thread's worktree can go, unless it has work in it. */
  onUnattendedEnded(): void;
  /** Makes the thread's folder the process's working directory, as it would be in pi's terminal, and learns its secrets. */
  enterFolder(record: WorkspaceRecord): void;
}
