/** Keeps the snapshots' repositories within their bounds: versions of a file are stored as differences, and old ones go. */
import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { Home } from "../../../host/home.ts";
import { entriesOf, filesUnder, inspect } from "../../../host/paths.ts";
import { LOW_PRIORITY, LOWER_GROUP_PRIORITY } from "../../../host/priority.ts";
import { withGitIn } from "../../../worker/git/confinement.ts";
import { joinLines } from "../../../worker/git/quoted-paths.ts";
import { withRepositoryLock } from "../../../worker/git/repository-lock.ts";
import { git, runProgram } from "../../../worker/git/run.ts";
import { privateEnvironment } from "./repository.ts";

const HOUR_MS = 60 * 60_000;
const RETENTION_MS = 30 * 24 * HOUR_MS;
/** What a project's earlier snapshots may take, beyond the size of its latest one. */
const HISTORY_LIMIT = 1024 ** 3;
export const PACKED_FROM_BYTES = 4 * 1024 * 1024;

const SETTINGS = ["-c", "pack.threads=1", "-c", "pack.windowMemory=256m", "-c", "repack.writeBitmaps=false"];

function run(folder: string, args: readonly string[], input: string = ""): Promise<string> {
  return withGitIn(null, () => git(folder, [...SETTINGS, ...args], { env: privateEnvironment(folder), input }));
}

/** In a large project this takes a core for a minute, beside the turn that follows. */
function repackAtLowPriority(folder: string): Promise<string> {
  const script = `${LOWER_GROUP_PRIORITY}; exec nice -n ${LOW_PRIORITY} "$@"`;
  const args = ["-c", script, "sh", "git", ...SETTINGS, "repack", "-a", "-d", "-k", "-q", "-n"];
  return withGitIn(null, () => runProgram("sh", folder, args, { env: privateEnvironment(folder) }));
}

/** Packing rewrites the whole repository, so it waits until the new objects are a tenth of that. */
export function packSnapshots(folder: string): Promise<void> {
  return withRepositoryLock(folder, async () => {
    const counts = await run(folder, ["count-objects", "--verbose"]);
    const [loose = 0, packed = 0] = [/^size: (\d+)/m, /^size-pack: (\d+)/m].map((field) =>
      Number(field.exec(counts)?.[1]),
    );
    // A snapshot that is being taken has no reference yet.
    if (loose * 1024 > PACKED_FROM_BYTES && loose > packed / 10) await repackAtLowPriority(folder);
  });
}

export async function pruneSnapshots({ snapshots }: Home, historyLimit: number = HISTORY_LIMIT): Promise<void> {
  for (const { name } of entriesOf(snapshots)) {
    const folder = join(snapshots, name);
    await withRepositoryLock(folder, () => prune(folder, historyLimit)).catch(() => {});
  }
}

/** The time for which snapshots are kept is halved until they fit, but the last hour's always stay. */
async function prune(folder: string, historyLimit: number): Promise<void> {
  const ageOf = (file: string): number => Date.now() - (inspect(file)?.mtimeMs ?? 0);
  const refs = filesUnder(join(folder, "refs"))
    .filter((file) => /^[\da-f]{40}$/.test(basename(file)))
    .map((file) => ({ tree: basename(file), age: ageOf(file) }))
    .sort((a, b) => a.age - b.age);
  const sizeWithin = async (age: number): Promise<number> => {
    const trees = refs.flatMap((ref) => (ref.age <= age ? ref.tree : []));
    return Number(await run(folder, ["rev-list", "--objects", "--disk-usage", "--stdin"], joinLines(trees)));
  };
  const limit = historyLimit + (await sizeWithin(refs[0]?.age ?? 0));
  let keptMs = RETENTION_MS;
  while (keptMs > 2 * HOUR_MS && (await sizeWithin(keptMs)) > limit) keptMs /= 2;
  // An index is never newer than the last snapshot that was made with it, so it goes before that snapshot's objects do.
  for (const name of ["indexes", "refs", "states"])
    for (const file of filesUnder(join(folder, name))) if (ageOf(file) > keptMs) rmSync(file, { force: true });
  if (refs.some(({ age }) => age > keptMs))
    await run(folder, ["repack", "-A", "-d", "-q", "-n", "--unpack-unreachable=1.hour.ago"]);
  // Objects that are newer may belong to a snapshot that is being taken.
  await run(folder, ["prune", "--expire=1.hour.ago"]);
}
