/** The playground's temporary folder. The stand-in's threads exist only while its process runs, so their records go there. */
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Home, openHome } from "../../host/home.ts";
import { isLocked } from "../../host/lock.ts";
import { entriesOf, inspect } from "../../host/paths.ts";

const PREFIX = "tiller-playground-";
/** This file says that the threads work on the sample project, and not on the user's own folders. */
const SAMPLE_MARKER = "sample";
/** A playground that is younger may not have taken its lock yet. */
const STARTING_MS = 60 * 60_000;

/** The folder is removed when this process exits, unless it has worktrees of the user's own projects. */
export function createScratch(isSample: boolean): { readonly scratch: string; readonly home: Home } {
  removeAbandoned(tmpdir(), Date.now());
  const scratch = mkdtempSync(join(tmpdir(), PREFIX));
  const home = openHome(join(scratch, "home"));
  if (isSample) writeFileSync(join(scratch, SAMPLE_MARKER), "");
  // The CLI writes its last log line after the deferred clean-ups, and that would create the folder again.
  process.once("exit", () => {
    if (!hasUserWork(scratch)) return rmSync(scratch, { recursive: true, force: true });
    console.log(
      `The threads' worktrees are kept in ${home.worktrees}. Copy what you need, and then delete ${scratch}.`,
    );
  });
  return { scratch, home };
}

/** A playground that was killed could not remove its own folder. */
export function removeAbandoned(parent: string, now: number): void {
  for (const { name } of entriesOf(parent).filter((entry) => entry.name.startsWith(PREFIX) && entry.isDirectory())) {
    const scratch = join(parent, name);
    const [stats, lock] = [inspect(scratch), join(scratch, "home", "edge.lock")];
    if (!stats || stats.uid !== process.getuid?.() || now - stats.mtimeMs < STARTING_MS) continue;
    try {
      if (existsSync(lock) && !isLocked(lock) && !hasUserWork(scratch))
        rmSync(scratch, { recursive: true, force: true });
    } catch {
      // A folder that cannot be removed must not keep this playground from starting.
    }
  }
}

function hasUserWork(scratch: string): boolean {
  return !existsSync(join(scratch, SAMPLE_MARKER)) && entriesOf(join(scratch, "home", "worktrees")).length > 0;
}
