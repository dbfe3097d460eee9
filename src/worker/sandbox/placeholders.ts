/**
 * bubblewrap can protect only a path that exists, so a missing one gets a placeholder: a folder, or a file in a git
 * folder. `git status` shows neither. Several sandboxes can rely on one placeholder, so each takes a lease on it,
 * and the last to leave removes it.
 */
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import { type Home, nameFor } from "../../host/home.ts";
import { isRunning } from "../../host/processes.ts";
import { ancestorsOf, entriesOf, inspect } from "../../host/paths.ts";
import type { Protection } from "./protected-paths.ts";

/** A placeholder's folder in the home has this file, and a lease named `PID-ID` for each sandbox. */
const DESCRIPTION = "placeholder.json";
/** A null `content` stands for a folder. */
const descriptionSchema = v.object({ path: v.string(), content: v.nullable(v.string()) });

/** Returns the function that gives them up. */
export function holdPlaceholders(home: Home, protections: readonly Protection[]): () => void {
  const lease = `${process.pid}-${randomUUID()}`;
  const held: string[] = [];
  const hold = (path: string, content: string | null): void => {
    const folder = join(home.placeholders, nameFor(path));
    const exists = inspect(path) !== null;
    if (exists && !inspect(folder)) return;
    writeFileAtomic(join(folder, lease), "", false);
    held.unshift(folder);
    if (exists) return;
    writeFileAtomic(join(folder, DESCRIPTION), JSON.stringify({ path, content }), false);
    create(path, content);
  };
  for (const { path, ifMissing } of protections) {
    if (ifMissing !== "folder" && typeof ifMissing === "string") continue;
    for (const folder of ancestorsOf(path).reverse()) hold(folder, null);
    hold(path, ifMissing === "folder" ? null : ifMissing.content);
    // The user's `git clean` and `git stash -u` would remove an empty folder, but leave one that has an ignored file.
    const isPlaceholder = held[0] === join(home.placeholders, nameFor(path));
    if (ifMissing === "folder" && isPlaceholder && !/\.git(\/|$)/.test(path)) hold(join(path, ".gitignore"), "*\n");
  }
  return () => {
    for (const folder of held.splice(0)) {
      rmSync(join(folder, lease), { force: true });
      removeIfUnused(folder);
    }
  };
}

/** Removes the placeholders of session processes that have ended. `root` is the home's folder for placeholders. */
export function removeAbandonedPlaceholders(root: string): void {
  const folders = entriesOf(root).map(({ name }) => join(root, name));
  const depthOf = (folder: string): number => describe(folder)?.path.length ?? 0;
  for (const folder of folders.sort((a, b) => depthOf(b) - depthOf(a))) removeIfUnused(folder);
}

function create(path: string, content: string | null): void {
  try {
    if (content === null) mkdirSync(path);
    else writeFileSync(path, content, { flag: "wx" });
  } catch (error) {
    // Another session may have created it meanwhile.
    if (!inspect(path)) throw error;
  }
}

function describe(folder: string): v.InferOutput<typeof descriptionSchema> | null {
  try {
    return v.parse(descriptionSchema, JSON.parse(readFileSync(join(folder, DESCRIPTION), "utf8")));
  } catch {
    return null;
  }
}

function removeIfUnused(folder: string): void {
  const holders = entriesOf(folder).map(({ name }) => parseInt(name, 10));
  if (holders.some((pid) => pid > 0 && isRunning(pid))) return;
  const placeholder = describe(folder);
  try {
    if (placeholder?.content === null) rmdirSync(placeholder.path);
    else if (placeholder && readFileSync(placeholder.path, "utf8") === placeholder.content) rmSync(placeholder.path);
  } catch {
    // It is gone already, or the user has put something in it, which makes it theirs.
  }
  rmSync(folder, { recursive: true, force: true, maxRetries: 2 });
}
