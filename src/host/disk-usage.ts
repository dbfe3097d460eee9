/** What each kind of thing in the home takes on the disk. */
import { readFileSync, type Stats } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "./atomic-file.ts";
import { backupsFolder } from "./home-migrations.ts";
import { type Home, logFile, serviceLogFile } from "./home.ts";
import { entriesOf, realPath } from "./paths.ts";

export const DISK_KINDS = [
  "worktrees",
  "objects",
  "snapshots",
  "sessions",
  "output",
  "files",
  "reviews",
  "temporary",
  "caches",
  "logs",
  "backups",
  "edge",
  "other",
] as const;
export type DiskKind = (typeof DISK_KINDS)[number];

interface Measurement {
  readonly bytes: number;
  /** It is false if the measuring was cut short, and `bytes` is then a lower bound. */
  readonly isComplete: boolean;
}

export interface DiskUsage {
  readonly measuredAt: number;
  readonly kinds: Readonly<Partial<Record<DiskKind, Measurement>>>;
}

const storedSchema = v.object({
  measuredAt: v.number(),
  kinds: v.record(v.picklist(DISK_KINDS), v.object({ bytes: v.number(), isComplete: v.boolean() })),
});

const BLOCK_BYTES = 512;
const ENTRIES_AT_ONCE = 32;

/** Whether a file in a thread's folder of `files` is one in which pi saved a long output. */
export function isOutputFile(name: string): boolean {
  return /^pi-[\w-]+-[\da-f]{16}(\.\w+)?$/.test(name);
}

/** Visits `root` and all that is under it, and follows no link. Resolves to false if `signal` cut it short. */
export async function walk(
  root: string,
  visit: (path: string, stats: Stats) => void,
  signal?: AbortSignal,
): Promise<boolean> {
  const pending = [root];
  const examine = async (path: string): Promise<void> => {
    const stats = await lstat(path);
    visit(path, stats);
    for (const name of stats.isDirectory() ? await readdir(path) : []) pending.push(join(path, name));
  };
  // Files come and go meanwhile, and a command may have made a folder unreadable.
  while (pending.length > 0 && !signal?.aborted)
    await Promise.allSettled(pending.splice(-ENTRIES_AT_ONCE).map(examine));
  return pending.length === 0;
}

/** The kinds are measured side by side, so that the small ones are complete even if `signal` cuts a large one short. */
export async function measureHome(home: Home, signal?: AbortSignal): Promise<DiskUsage> {
  const measuredAt = Date.now();
  const bytes = new Map<DiskKind, number>();
  const incomplete = new Set<DiskKind>();
  // A package manager or git can give one file several names.
  const linked = new Set<string>();
  const measure = async (entry: string): Promise<void> => {
    const rootKind = kindOf(home, entry);
    // The user may have moved one of tiller's folders to another disk, and left a link to it.
    const root = rootKind === "other" ? entry : realPath(entry);
    const count = (path: string, stats: Stats): void => {
      const isLinked = stats.nlink > 1 && !stats.isDirectory();
      const identity = `${stats.dev}:${stats.ino}`;
      if ((path === root && stats.isDirectory()) || (isLinked && linked.has(identity))) return;
      if (isLinked) linked.add(identity);
      const kind = rootKind === "files" && isOutputFile(basename(path)) ? "output" : rootKind;
      bytes.set(kind, (bytes.get(kind) ?? 0) + stats.blocks * BLOCK_BYTES);
    };
    if (await walk(root, count, signal)) return;
    incomplete.add(rootKind);
    if (rootKind === "files") incomplete.add("output");
  };
  await Promise.all(entriesOf(home.root).map(({ name }) => measure(join(home.root, name))));
  const kinds = DISK_KINDS.map((kind) => [kind, { bytes: bytes.get(kind) ?? 0, isComplete: !incomplete.has(kind) }]);
  return { measuredAt, kinds: Object.fromEntries(kinds) as DiskUsage["kinds"] };
}

/** `entry` is one of the home's own files or folders. */
function kindOf(home: Home, entry: string): DiskKind {
  const entries: Readonly<Record<DiskKind, readonly string[]>> = {
    worktrees: [home.worktrees, home.worktreeState],
    objects: [home.objectStores],
    snapshots: [home.snapshots, home.turns],
    sessions: [home.sessions, home.threads, home.journals, home.forks, join(home.root, "transcripts")],
    output: [],
    files: [home.files],
    reviews: [home.reviews],
    temporary: [home.sandboxes],
    caches: [home.caches],
    logs: [dirname(logFile(home.root)), serviceLogFile(home.root)],
    backups: [backupsFolder(home.root), home.retiredEdgeData],
    edge: [home.edgeData],
    other: [],
  };
  return DISK_KINDS.find((kind) => entries[kind].includes(entry)) ?? "other";
}

/** The worker's last measurement, or null if it has made none that this release can read. */
export function readDiskUsage(home: Home): DiskUsage | null {
  try {
    return v.parse(storedSchema, JSON.parse(readFileSync(home.diskUsage, "utf8")));
  } catch {
    return null;
  }
}

export function writeDiskUsage(home: Home, usage: DiskUsage): void {
  writeFileAtomic(home.diskUsage, JSON.stringify(usage), false);
}
