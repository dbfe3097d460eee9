/** Combines the worker's status with the workspace records into what `tiller status` shows. */
import type { Project } from "../host/project.ts";
import { THREAD_STATES, type ThreadState, type WorkerStatus } from "../host/worker-status.ts";
import type { WorkspaceRecord } from "../host/workspace-records.ts";
import type { OutdatedSide } from "../protocol/version.ts";
import type { DiskReport } from "./status-disk.ts";

/** A thread whose first message still waits has no record, so only its id and its state are known. */
export interface ThreadReport {
  readonly id: string;
  readonly title: string | null;
  readonly project: string | null;
  readonly folder: string | null;
  /** The branch of its worktree, or null if it has none. */
  readonly branch: string | null;
  readonly state: ThreadState;
  readonly needsYou: boolean;
  /** In dollars. */
  readonly cost: number;
  readonly costToday: number;
  readonly usedAt: string | null;
}

/** `tiller status --json` prints this, so a field is never renamed or removed. */
export interface StatusReport {
  readonly machine: string;
  readonly worker: {
    readonly state: "stopped" | "starting" | WorkerStatus["connection"];
    readonly pid: number | null;
    readonly startedAt: string | null;
    readonly edge: string | null;
    /** The side to update, if the edge refuses the worker for its protocol version. */
    readonly outdated: OutdatedSide | null;
  };
  /** For a worker that is stopped, this is what it last found. */
  readonly login: { readonly state: "ok" | "missing" | "unknown"; readonly model: string | null };
  readonly projects: readonly Pick<Project, "name" | "folder">[];
  readonly threads: readonly ThreadReport[];
  /** What all threads have spent since this machine's midnight, in dollars. */
  readonly costToday: number;
  readonly disk: readonly DiskReport[];
}

export interface StatusFacts {
  readonly now: number;
  readonly machine: string;
  readonly isLocked: boolean;
  /** The process that wrote `status` still runs. */
  readonly isStatusCurrent: boolean;
  readonly status: WorkerStatus | null;
  readonly outdated: OutdatedSide | null;
  /** The projects in the settings. They are shown if no worker has run. */
  readonly configured: StatusReport["projects"];
  readonly disk: StatusReport["disk"];
  /** The most recently used comes first. */
  readonly records: readonly { readonly threadId: string; readonly usedAt: number; readonly record: WorkspaceRecord }[];
}

const NEEDS_YOU: readonly ThreadState[] = ["asking", "needs-login", "failed"];

const AFTER_STOP: Readonly<Record<ThreadState, ThreadState>> = {
  asking: "interrupted",
  "needs-login": "queued",
  failed: "failed",
  interrupted: "interrupted",
  working: "interrupted",
  waiting: "interrupted",
  queued: "queued",
  terminal: "idle",
  background: "idle",
  idle: "idle",
};

export function buildStatusReport(facts: StatusFacts): StatusReport {
  const { now, machine, isLocked, status, configured, records } = facts;
  const live = isLocked && facts.isStatusCurrent ? status : null;
  const byId = new Map(records.map((each) => [each.threadId, each]));
  const threads = [...new Set([...byId.keys(), ...Object.keys(status?.threads ?? {})])].map((id): ThreadReport => {
    const { record, usedAt } = byId.get(id) ?? {};
    const reported = status?.threads[id] ?? "idle";
    const state = live ? reported : AFTER_STOP[reported];
    return {
      id,
      title: record?.title ?? null,
      project: record?.project.name ?? null,
      folder: record?.folder ?? null,
      branch: record?.worktree?.branch ?? null,
      state,
      needsYou: NEEDS_YOU.includes(state),
      cost: record?.spent ?? 0,
      costToday: record?.today && record.today.endsAt > now ? record.today.spent : 0,
      usedAt: usedAt === undefined ? null : new Date(usedAt).toISOString(),
    };
  });
  return {
    machine,
    worker: {
      state: live?.connection ?? (isLocked ? "starting" : "stopped"),
      pid: live?.pid ?? null,
      startedAt: live && new Date(live.startedAt).toISOString(),
      edge: status?.edge ?? null,
      outdated: facts.outdated,
    },
    login: { state: !status ? "unknown" : status.model === null ? "missing" : "ok", model: status?.model ?? null },
    projects: status?.projects ?? configured.map(({ name, folder }) => ({ name, folder })),
    threads: threads.sort((a, b) => THREAD_STATES.indexOf(a.state) - THREAD_STATES.indexOf(b.state)),
    costToday: threads.reduce((sum, { costToday }) => sum + costToday, 0),
    disk: facts.disk,
  };
}
