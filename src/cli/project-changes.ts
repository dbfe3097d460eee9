/**
 * The projects that `/project` has added and removed. They are kept apart from the settings, so that they also apply
 * when the folders are named on the command line, as a service does.
 */
import { existsSync, readFileSync } from "node:fs";
import * as v from "valibot";
import { writeFileAtomic } from "../host/atomic-file.ts";
import { projectChangesFile } from "../host/home.ts";
import { SetupError } from "../protocol/settings.ts";

const schema = v.looseObject({
  /** The name is stored, because threads refer to it, and it would otherwise depend on the other projects' names. */
  added: v.optional(v.array(v.object({ folder: v.string(), name: v.string() })), []),
  removed: v.optional(v.array(v.string()), []),
});
export type ProjectChanges = v.InferOutput<typeof schema>;

export function readProjectChanges(home: string): ProjectChanges {
  const file = projectChangesFile(home);
  const parsed = v.safeParse(
    v.pipe(v.string(), v.parseJson(), schema),
    existsSync(file) ? readFileSync(file, "utf8") : "{}",
  );
  if (parsed.success) return parsed.output;
  throw new SetupError(`${file} is damaged: fix it, or delete it and use /project add again.`);
}

export function writeProjectChanges(home: string, changes: ProjectChanges): void {
  writeFileAtomic(projectChangesFile(home), `${JSON.stringify(changes, null, 2)}\n`);
}

/** Returns the changes without any about these folders. */
export function withoutFolders(changes: ProjectChanges, folders: readonly string[]): ProjectChanges {
  return {
    ...changes,
    added: changes.added.filter(({ folder }) => !folders.includes(folder)),
    removed: changes.removed.filter((folder) => !folders.includes(folder)),
  };
}
