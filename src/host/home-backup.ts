/** Copies the home before a migration, and restores that copy if the migration fails or is interrupted. */
import { closeSync, constants, cpSync, fsyncSync, lstatSync, mkdirSync, openSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";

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

export function backupFolder(root: string, format: number): string {
  return join(backupsFolder(root), `format-${format}`);
}

/** Replaces any earlier backup of this format, which may be incomplete or out of date. */
export function backUpHome(root: string, format: number): void {
  const backup = backupFolder(root, format);
  rmSync(backup, { recursive: true, force: true });
  mkdirSync(backup, { recursive: true, mode: 0o700 });
  copyEntries(root, backup);
  flush(backupsFolder(root));
}

/** Leaves the backup as it is, so a restore that is interrupted can simply be repeated. */
export function restoreHome(root: string, format: number): void {
  const backup = backupFolder(root, format);
  // This throws if the backup is missing, before anything is removed from the home.
  readdirSync(backup);
  for (const name of includedEntries(root)) rmSync(join(root, name), { recursive: true, force: true });
  copyEntries(backup, root);
}

/** Forces everything that a backup covers to the disk, so that a power cut cannot undo what was written. */
export function flushHome(root: string): void {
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
