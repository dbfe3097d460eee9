// Measures what tiller keeps on disk: files by folder, and the edge's rows by table.
import { copyFileSync, existsSync, lstatSync, mkdtempSync, readdirSync, readlinkSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { locate } from "../compat/object-files.ts";

/** Files come and go during the walk. A folder counts with its own size, so that empty ones show. */
function bytesUnder(path) {
  try {
    const stats = lstatSync(path);
    const names = stats.isDirectory() ? readdirSync(path) : [];
    return names.reduce((total, name) => total + bytesUnder(join(path, name)), stats.size);
  } catch {
    return 0;
  }
}

const namesIn = (folder) => (existsSync(folder) ? readdirSync(folder) : []);

/** Counts what the home's `worktrees` holds besides threads' worktrees: prepared ones, and anything left over. */
export function countUnclaimedWorktrees(home) {
  const folder = join(home, "worktrees");
  const names = namesIn(folder);
  const targetOf = (name) => {
    try {
      return readlinkSync(join(folder, name));
    } catch {
      return name;
    }
  };
  const claimed = new Set(names.filter((name) => /^\d+$/.test(name)).flatMap((name) => [name, targetOf(name)]));
  return names.filter((name) => !claimed.has(name)).length;
}

/** Returns the bytes in each entry of the home, as "home/NAME", and of the user's folder, which is also TMPDIR. */
export function measureFiles({ root, home }) {
  const entries = (folder, prefix) =>
    namesIn(folder)
      .filter((name) => join(folder, name) !== home)
      .map((name) => [`${prefix}/${name}`, bytesUnder(join(folder, name))]);
  return Object.fromEntries([...entries(home, "home"), ...entries(root, "user")]);
}

/** workerd has the database open, so a copy is read. Returns null if workerd changed the files during the copy. */
function bytesByTable(file) {
  const folder = mkdtempSync(join(tmpdir(), "tiller-soak-"));
  try {
    const copy = join(folder, "copy.sqlite");
    for (const suffix of ["", "-wal"]) if (existsSync(file + suffix)) copyFileSync(file + suffix, copy + suffix);
    const database = new DatabaseSync(copy);
    try {
      return database.prepare("SELECT tbl, sum(length(key) + length(value)) AS bytes FROM ledger GROUP BY tbl").all();
    } finally {
      database.close();
    }
  } catch {
    return null;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Returns the bytes of rows as "CLASS/TABLE". Deleted threads are measured only by the size of their files. */
export function measureEdge(home, threads) {
  const bytes = { "deleted threads": 0 };
  const addRows = (className, file) => {
    for (const row of bytesByTable(file) ?? bytesByTable(file) ?? [])
      bytes[`${className}/${row.tbl}`] = (bytes[`${className}/${row.tbl}`] ?? 0) + row.bytes;
  };
  for (const { id, state } of threads) {
    const { file } = locate(home, "Thread", id);
    if (state === "deleted") bytes["deleted threads"] += bytesUnder(file);
    else addRows("Thread", file);
  }
  for (const className of ["Hub", "Gateway"]) {
    const { folder, alarms } = locate(home, className, "");
    const files = readdirSync(folder).map((name) => join(folder, name));
    for (const file of files) if (file.endsWith(".sqlite") && file !== alarms) addRows(className, file);
  }
  return bytes;
}
