/**
 * Brings a home that an older release wrote up to the current format, and keeps a backup of it meanwhile.
 *
 * The home's `format` file holds a number. During a migration it holds "migrating 1 to 2" instead, which is written
 * only when the backup is complete. A start that finds that text restores the backup and migrates again, so a migration
 * always begins with a whole home. Older releases refuse that text, so they never run on a half-migrated home.
 */
import {
  chmodSync,
  closeSync,
  constants,
  cpSync,
  existsSync,
  fsyncSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
} from "node:fs";
import { join } from "node:path";
import { SetupError } from "../protocol/settings.ts";
import { describeError } from "../protocol/text.ts";
import { writeFileAtomic } from "./atomic-file.ts";
import { toHomeFormat2 } from "./home-format-2.ts";
import { takeLock } from "./lock.ts";

/** Changes the files under `root` from one format to the next. It must not touch what the backup leaves out. */
export type HomeMigration = (root: string) => void;

/**
 * The first entry takes format 1 to 2, the second 2 to 3, and so on. Append one when this release would misread an
 * existing home, or an older release would misread what this one writes. Never change or remove a released entry.
 */
export const HOME_MIGRATIONS: readonly HomeMigration[] = [
  // From format 2 on, a worktree is also a repository of its own. Each is converted when it is next opened: see
  // worker/git/linked-worktree.ts.
  toHomeFormat2,
];

/** How long to wait for another process that is migrating the same home. */
const MIGRATION_WAIT_MS = 120_000;
/** How long to wait for a tiller of the old release that is just exiting. */
const EXIT_WAIT_MS = 1_000;

interface FormatState {
  readonly format: number;
  /** Set if a migration from `format` has begun and not finished. */
  readonly migratingTo: number | null;
}

/**
 * Creates the home if there is none, and otherwise applies the migrations that it lacks. `listLocks` returns the lock
 * files that a running tiller holds: the home is not migrated while any of them is held.
 */
export function migrateHome(root: string, migrations: readonly HomeMigration[], listLocks: () => string[]): void {
  const latest = migrations.length + 1;
  createIfMissing(root, latest);
  if (readFormat(root, latest).format === latest) return;
  const unlocks: (() => void)[] = [];
  const lock = (file: string, waitMs: number): void => {
    const unlock = takeLock(file, waitMs);
    if (!unlock)
      throw new SetupError(`${root} must be migrated, but another tiller is using it: stop that one, and start again.`);
    unlocks.push(unlock);
  };
  try {
    lock(join(root, "migration.lock"), MIGRATION_WAIT_MS);
    // Another process may have migrated the home while this one waited for the lock.
    const state = readFormat(root, latest);
    if (state.format === latest) return;
    for (const file of listLocks()) lock(file, EXIT_WAIT_MS);
    runMigrations(root, migrations, state);
  } finally {
    for (const unlock of unlocks) unlock();
  }
}

function runMigrations(root: string, migrations: readonly HomeMigration[], { format, migratingTo }: FormatState): void {
  const latest = migrations.length + 1;
  try {
    if (migratingTo === null) backUpHome(root, format);
    else restoreHome(root, format);
  } catch (error) {
    const action = migratingTo === null ? "backed up to" : "restored from";
    throw new SetupError(
      `${root} could not be ${action} ${backupFolder(root, format)} (${describeError(error)}): fix that, and start again.`,
    );
  }
  writeFormat(root, `migrating ${format} to ${latest}`);
  try {
    for (const migrate of migrations.slice(format - 1)) migrate(root);
    flushHome(root);
  } catch (error) {
    restoreHome(root, format);
    writeFormat(root, String(format));
    throw new SetupError(
      `${root} could not be migrated (${describeError(error)}), and is unchanged: fix that and start again, or go back to the previous pi-tiller.`,
    );
  }
  writeFormat(root, String(latest));
}

function createIfMissing(root: string, format: number): void {
  try {
    mkdirSync(root, { recursive: true, mode: 0o700 });
    if (existsSync(join(root, "format"))) return;
    // The user may have created the folder, with wider permissions, in order to put a settings file in it.
    chmodSync(root, 0o700);
    writeFileAtomic(join(root, "format"), `${format}\n`);
  } catch (error) {
    throw new SetupError(`${root} cannot be used (${describeError(error)}): set TILLER_HOME to a writable folder.`);
  }
}

function writeFormat(root: string, text: string): void {
  writeFileAtomic(join(root, "format"), `${text}\n`);
  // The rename must reach the disk before any other file of the home changes.
  flush(root);
}

/** Throws if the file is unreadable, or if a release newer than the format `latest` wrote it. */
function readFormat(root: string, latest: number): FormatState {
  const file = join(root, "format");
  let state: FormatState;
  try {
    state = parseFormat(readFileSync(file, "utf8").trim());
  } catch (error) {
    throw new SetupError(
      `${file} cannot be read (${describeError(error)}): restore it from a backup, or set another TILLER_HOME.`,
    );
  }
  if (Math.max(state.format, state.migratingTo ?? 0) > latest)
    throw new SetupError(`${root} was written by a newer pi-tiller: update this one, or set another TILLER_HOME.`);
  return state;
}

function parseFormat(text: string): FormatState {
  if (/^[1-9]\d*$/.test(text)) return { format: Number(text), migratingTo: null };
  const [, from, to] = /^migrating ([1-9]\d*) to (\d+)$/.exec(text) ?? [];
  if (Number(from) < Number(to)) return { format: Number(from), migratingTo: Number(to) };
  throw new Error("it does not hold a format number");
}

/**
 * These entries of the home are neither backed up nor restored, so a migration must not change them. `worktrees`,
 * `objects`, `files`, `sandboxes`, `caches` and `wrangler` can be very large, and `worktree-state` must stay in step with
 * the worktrees. `running`, `logs` and `service.log` belong to running processes. Lock files must never be opened:
 * closing one releases this process's lock on it.
 */
const EXCLUDED =
  /^(format|backups|worktrees|worktree-state|objects|files|sandboxes|caches|wrangler|running|logs|service\.log|.*\.lock(-journal)?)$/;

export function backupsFolder(root: string): string {
  return join(root, "backups");
}

function backupFolder(root: string, format: number): string {
  return join(backupsFolder(root), `format-${format}`);
}

/** Replaces any earlier backup of this format, which may be incomplete or out of date. */
function backUpHome(root: string, format: number): void {
  const backup = backupFolder(root, format);
  rmSync(backup, { recursive: true, force: true });
  mkdirSync(backup, { recursive: true, mode: 0o700 });
  copyEntries(root, backup);
  flush(backupsFolder(root));
}

/** Leaves the backup as it is, so a restore that is interrupted can simply be repeated. */
function restoreHome(root: string, format: number): void {
  const backup = backupFolder(root, format);
  // This throws if the backup is missing, before anything is removed from the home.
  readdirSync(backup);
  for (const name of includedEntries(root)) rmSync(join(root, name), { recursive: true, force: true });
  copyEntries(backup, root);
}

/** Forces everything that a backup covers to the disk, so that a power cut cannot undo what was written. */
function flushHome(root: string): void {
  for (const name of includedEntries(root)) flushTree(join(root, name));
  flush(root);
}

function includedEntries(folder: string): string[] {
  return readdirSync(folder).filter((name) => !EXCLUDED.test(name));
}

/** Modification times are kept, because they say when a thread was last used. */
function copyEntries(from: string, to: string): void {
  const options = {
    recursive: true,
    preserveTimestamps: true,
    verbatimSymlinks: true,
    mode: constants.COPYFILE_FICLONE,
  };
  for (const name of includedEntries(from)) cpSync(join(from, name), join(to, name), options);
  flushHome(to);
}

function flushTree(path: string): void {
  const stats = lstatSync(path);
  if (stats.isDirectory()) for (const name of readdirSync(path)) flushTree(join(path, name));
  if (stats.isDirectory() || stats.isFile()) flush(path);
}

export function flush(path: string): void {
  const descriptor = openSync(path, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
