/** Combines the worker's status, the workspace records and the home's use of the disk into what `tiller status` shows. */
import { DISK_KINDS, type DiskKind, type DiskUsage } from "../host/disk-usage.ts";
import type { Project } from "../host/project.ts";
import { THREAD_STATES, type ThreadState, type WorkerStatus } from "../host/worker-status.ts";
import type { WorkspaceRecord } from "../host/workspace-records.ts";
import type { OutdatedSide } from "../protocol/version.ts";

/** A thread whose first message still waits has no record, so only its id and its state are known. */
interface ThreadReport {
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

// The part of `tiller status` that says what the home takes on the disk.

interface DiskReport {
  readonly kind: DiskKind;
  readonly bytes: number;
  /** It is false if there was no time to measure it, and the worker has no figure. `bytes` is then a lower bound. */
  readonly isComplete: boolean;
  /** It is set if there was no time to measure it, and `bytes` is the worker's figure from that time. */
  readonly measuredAt: string | null;
}

const LABELS: Readonly<Record<DiskKind, string>> = {
  worktrees: "worktrees",
  objects: "git objects",
  snapshots: "snapshots",
  sessions: "sessions",
  output: "command output",
  files: "attachments and sent files",
  reviews: "reviews",
  temporary: "temporary folders",
  caches: "package caches",
  logs: "logs",
  backups: "backups",
  edge: "the local edge",
  other: "other",
};

/** `fresh` was measured just now, and `stored` by the worker. Both are null if there is no home. */
export function buildDiskReport(fresh: DiskUsage | null, stored: DiskUsage | null): DiskReport[] {
  return DISK_KINDS.map((kind): DiskReport => {
    const { bytes, isComplete } = fresh?.kinds[kind] ?? { bytes: 0, isComplete: true };
    const earlier = stored?.kinds[kind];
    return isComplete || !stored || !earlier?.isComplete || earlier.bytes < bytes
      ? { kind, bytes, isComplete, measuredAt: null }
      : { kind, ...earlier, measuredAt: new Date(stored.measuredAt).toISOString() };
  });
}

/** The largest kind comes first, and the total last. A kind that takes no space has no row. */
export function diskRows(disk: readonly DiskReport[], now: number): string[][] {
  const used = disk.filter(({ bytes, isComplete }) => bytes > 0 || !isComplete).sort((a, b) => b.bytes - a.bytes);
  if (used.length === 0) return [];
  const rowOf = (label: string, { bytes, isComplete, measuredAt }: Omit<DiskReport, "kind">): string[] => [
    label,
    formatBytes(bytes).padStart("1023.9 MiB".length),
    isComplete ? (measuredAt === null ? "" : formatAge(now - Date.parse(measuredAt))) : "or more",
  ];
  const total = used.reduce((sum, { bytes }) => sum + bytes, 0);
  return [
    ...used.map((each) => rowOf(LABELS[each.kind], each)),
    rowOf("in all", { bytes: total, isComplete: used.every(({ isComplete }) => isComplete), measuredAt: null }),
  ];
}

function formatBytes(bytes: number): string {
  if (bytes < 2 ** 20) return `${Math.ceil(bytes / 2 ** 10)} KiB`;
  return bytes < 2 ** 30 ? `${(bytes / 2 ** 20).toFixed(1)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}

function formatAge(ms: number): string {
  const minutes = Math.max(1, Math.round(ms / 60_000));
  const format = new Intl.RelativeTimeFormat("en");
  if (minutes < 120) return format.format(-minutes, "minute");
  const hours = Math.round(minutes / 60);
  return hours < 48 ? format.format(-hours, "hour") : format.format(-Math.round(hours / 24), "day");
}
