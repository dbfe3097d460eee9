/** The part of `tiller status` that says what the home takes on the disk. */
import { DISK_KINDS, type DiskKind, type DiskUsage } from "../host/disk-usage.ts";

export interface DiskReport {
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
