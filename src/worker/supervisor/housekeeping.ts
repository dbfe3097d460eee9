/**
 * Removes what is neither anyone's work nor its history, when it is too old or too large. docs/reference/settings.md
 * lists these bounds for users. Object stores and the features' `cleanUp` hooks have rules of their own.
 */
import { randomUUID } from "node:crypto";
import { chmodSync, renameSync, rmdirSync, rmSync, type Stats, truncateSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { isOutputFile, measureHome, walk, writeDiskUsage } from "../../host/disk-usage.ts";
import { backupsFolder } from "../../host/home-migrations.ts";
import { type Home, nameFor, serviceLogFile } from "../../host/home.ts";
import { LOG_FILE_LIMIT } from "../../host/log.ts";
import { deleteFolder, entriesOf, inspect, REMOVED } from "../../host/paths.ts";
import { listRecords, recordUsedAt } from "../../host/workspace-records.ts";
import type { Supervisor, SupervisorFeatures } from "../feature-api/supervisor.ts";
import { tidyObjectStores } from "../git/object-store.ts";
import { SANDBOX_KEPT_MS, sandboxFolders } from "../sandbox/spec.ts";

const HOUR_MS = 60 * 60_000;

export interface Housekeeping {
  /** Lets the features remove at once what they keep for a thread that nobody attends. */
  onAbandoned(threadId: string): void;
  stop(): void;
}

/** Cleans up now and then once an hour. Most of the work is done only once a day. */
export function startHousekeeping(
  supervisor: Supervisor,
  { hooks }: SupervisorFeatures,
  ports: RetentionPorts,
): Housekeeping {
  const { home } = supervisor.machine;
  let last: Promise<unknown> = Promise.resolve();
  // The clean-ups run one at a time, because the sandboxes that they start all have the same folders.
  const enqueue = (work: () => Promise<void>): void => void (last = last.then(work).catch(() => {}));
  const stopped = new AbortController();
  // `tiller status` shows these figures where measuring would take too long. A machine at rest keeps its last ones.
  const measure = async (isDaily: boolean): Promise<void> => {
    const isActive = listRecords(home).some(
      ({ threadId, usedAt }) => Date.now() - usedAt < HOUR_MS || ports.isInUse(threadId),
    );
    const usage = isDaily || isActive ? await measureHome(home, stopped.signal) : null;
    if (usage && !stopped.signal.aborted) writeDiskUsage(home, usage);
  };
  let hours = 0;
  const cleanUp = (): void => {
    const isDaily = hours++ % 24 === 0;
    enqueue(async () => truncateServiceLog(home));
    for (const hook of hooks) enqueue(async () => hook.cleanUp?.(supervisor, { isDaily }));
    if (isDaily) enqueue(() => removeExpired(home, ports));
    if (isDaily) enqueue(() => tidyObjectStores(home));
    void last.then(() => measure(isDaily)).catch(() => {});
  };
  const timer = setInterval(cleanUp, HOUR_MS);
  cleanUp();
  return {
    onAbandoned(threadId): void {
      for (const hook of hooks) enqueue(async () => hook.onAbandoned?.(supervisor, threadId));
    },
    stop(): void {
      clearInterval(timer);
      stopped.abort();
    },
  };
}

const DAY_MS = 24 * 60 * 60_000;
const WEEK_MS = 7 * DAY_MS;
const MONTH_MS = 30 * DAY_MS;
const CACHE_LIMIT_BYTES = 10 * 2 ** 30;

/** The folders that tiller makes in the system's temporary folder for a moment, and that a crash can leave there. */
const LEFTOVER = /^tiller-(export|sign|probe|git)-[A-Za-z\d]{6,8}$/;

interface RetentionPorts {
  readonly isInUse: (threadId: string) => boolean;
  /** Closes the thread's session if nothing runs in it, and resolves when its process has ended. */
  readonly closeIfIdle?: (threadId: string) => Promise<void>;
}

interface RetentionOptions {
  readonly now?: number;
  readonly cacheLimitBytes?: number;
  readonly systemTemporary?: string;
}

/** What cannot be removed now stays until the next call, and holds up nothing else. */
export async function removeExpired(
  home: Home,
  ports: RetentionPorts,
  { now = Date.now(), cacheLimitBytes = CACHE_LIMIT_BYTES, systemTemporary = tmpdir() }: RetentionOptions = {},
): Promise<void> {
  const steps = [
    ...[home.files, home.forks, home.turns, home.reviews, home.pullRequests].map(
      (root) => () => removeOldFiles(root, ports, now),
    ),
    ...sandboxNames(home).map((name) => () => cleanUpSandbox(home, name, ports, now)),
    ...pathsIn(home.caches).map((cache) => () => cleanUpCache(home, cache, ports, now, cacheLimitBytes)),
    ...pathsIn(backupsFolder(home.root)).map((backup) => () => removeIfOlder(backup, now - MONTH_MS)),
    ...pathsIn(systemTemporary)
      .filter((path) => LEFTOVER.test(basename(path)) && inspect(path)?.uid === process.getuid?.())
      .map((path) => () => removeIfOlder(path, now - DAY_MS)),
    // This also finishes what an earlier worker had set aside when it ended.
    () => deleteSetAside(home.sandboxes),
    () => deleteSetAside(home.caches),
  ];
  for (const step of steps) await step().catch(() => {});
}

/** launchd keeps this file open for appending and never rotates it. tiller's own log has the same lines. */
export function truncateServiceLog({ root }: Home): void {
  const file = serviceLogFile(root);
  if ((inspect(file)?.size ?? 0) > LOG_FILE_LIMIT) truncateSync(file);
}

function pathsIn(folder: string): string[] {
  return entriesOf(folder).map(({ name }) => join(folder, name));
}

async function removeIfOlder(path: string, time: number): Promise<void> {
  if ((inspect(path)?.mtimeMs ?? time) < time) await deleteFolder(path);
}

async function removeOldFiles(root: string, { isInUse }: RetentionPorts, now: number): Promise<void> {
  const oldFolders: string[] = [];
  for (const entry of pathsIn(root))
    await walk(entry, (path, stats) => {
      const ageMs = now - stats.mtimeMs;
      if (stats.isDirectory() && ageMs > DAY_MS) oldFolders.push(path);
      else if (!stats.isDirectory() && ageMs > (isOutputFile(basename(path)) ? WEEK_MS : MONTH_MS)) rmSync(path);
    });
  // A running sandbox has its thread's folder mounted, and would not see the one that replaced it.
  for (const folder of oldFolders.reverse())
    if (entriesOf(folder).length === 0 && !(dirname(folder) === root && isInUse(basename(folder)))) rmdirSync(folder);
}

/** The id of each thread that has a sandbox's folders, even if its record is lost, and the names of tiller's own sandboxes. */
function sandboxNames({ sandboxes }: Home): string[] {
  const folders = entriesOf(sandboxes).filter((entry) => entry.isDirectory() && !entry.name.endsWith(REMOVED));
  return [...new Set(folders.map(({ name }) => name.replace(/\..*/, "")))];
}

/** An idle thread loses all of these folders. One that stays active loses the entries that it has stopped using. */
async function cleanUpSandbox(home: Home, threadId: string, ports: RetentionPorts, now: number): Promise<void> {
  const folders = sandboxFolders({ home, threadId });
  const usedAt = (): number => recordUsedAt(home, threadId) || (inspect(folders.temporary)?.mtimeMs ?? 0);
  const findExpired = async (): Promise<string[]> =>
    now - usedAt() >= SANDBOX_KEPT_MS
      ? Object.values(folders)
      : [
          ...(await findUnused(folders.temporary, now - WEEK_MS)),
          ...(await findUnused(folders.privateHome, now - MONTH_MS)),
        ];
  if ((await findExpired()).length === 0) return;
  await ports.closeIfIdle?.(threadId);
  if (ports.isInUse(threadId)) return;
  // The session may have used any of them before it closed.
  const lastUsedAt = usedAt();
  const expired = await findExpired();
  if (!ports.isInUse(threadId) && usedAt() === lastUsedAt) for (const path of expired) setAside(path, home.sandboxes);
}

/** The entries of a folder with files in them of which none was changed or read after `time`. */
async function findUnused(folder: string, time: number): Promise<string[]> {
  const unused: string[] = [];
  for (const entry of pathsIn(folder)) {
    const isUsed = new AbortController();
    let hasContent = false;
    const visit = (_path: string, stats: Stats): void => {
      // A sandbox makes its empty mount points again at each start.
      hasContent ||= !stats.isDirectory() && stats.size > 0;
      // Unpacking an archive gives its files old modification times, and this walk itself reads each folder.
      if (Math.max(stats.ctimeMs, stats.isFile() ? stats.atimeMs : 0) > time) isUsed.abort();
    };
    await walk(entry, visit, isUsed.signal);
    if (hasContent && !isUsed.signal.aborted) unused.push(entry);
  }
  return unused;
}

/** A cache goes whole, because a package manager would take a package that has lost some files for complete. */
async function cleanUpCache(
  home: Home,
  cache: string,
  ports: RetentionPorts,
  now: number,
  limitBytes: number,
): Promise<void> {
  if (cache.endsWith(REMOVED)) return;
  const records = listRecords(home);
  const own = records.filter(({ record }) => nameFor(record.project.folder) === basename(cache));
  const usedAt = own[0]?.usedAt ?? inspect(cache)?.mtimeMs ?? now;
  let bytes = 0;
  if (now - usedAt < MONTH_MS) {
    await walk(cache, (_path, { blocks }) => (bytes += blocks * 512));
    if (bytes <= limitBytes) return;
  }
  for (const { threadId } of own) await ports.closeIfIdle?.(threadId);
  // A thread that is just opening has its sandbox before it has a record.
  const others = new Set(records.filter((each) => !own.includes(each)).map(({ threadId }) => threadId));
  if (!sandboxNames(home).some((name) => !others.has(name) && ports.isInUse(name))) setAside(cache, home.caches);
}

/** Renaming takes no time, so no sandbox can start with half a folder, and no command can reach what is being deleted. */
function setAside(path: string, parent: string): void {
  const stats = inspect(path);
  if (stats?.isDirectory()) chmodSync(path, 0o700);
  if (stats) renameSync(path, join(parent, `${randomUUID()}${REMOVED}`));
}

async function deleteSetAside(parent: string): Promise<void> {
  for (const path of pathsIn(parent)) if (path.endsWith(REMOVED)) await deleteFolder(path).catch(() => {});
}
