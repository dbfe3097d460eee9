/** Finds folders under `TILLER_PROJECT_ROOT`. Typed text never leads out of it, through `..` or a symbolic link. */
import { existsSync, mkdirSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve, sep } from "node:path";
import { settingsFile } from "../../host/home.ts";
import { describeError } from "../../protocol/text.ts";

/** Returns the root's real path, and creates the folder if it is missing. Throws if the setting is not set. */
export function openProjectRoot(root: string | undefined, home: string): string {
  if (root === undefined)
    throw new Error(
      `/project works only under TILLER_PROJECT_ROOT, which this machine has not set. Add "TILLER_PROJECT_ROOT": "~/code" to ${settingsFile(home)}, and restart tiller.`,
    );
  try {
    mkdirSync(root, { recursive: true });
    return realpathSync(root);
  } catch (error) {
    throw new Error(`TILLER_PROJECT_ROOT cannot be used (${describeError(error)}): set it to a folder of yours.`);
  }
}

/** The root itself is not under the root. */
export function isUnder(root: string, folder: string): boolean {
  return folder !== root && folder.startsWith(root.endsWith(sep) ? root : root + sep);
}

/** Returns the real path of the folder that `typed` names, relative to the root or in full. */
export function findFolder(root: string, typed: string): string {
  const text = typed.trim().replace(/^(["'`])(.*)\1$/, "$2");
  const path = resolve(root, text.replace(/^~(?=\/|$)/, homedir()));
  // A phone's keyboard capitalises the first letter.
  const sameLetters = (): string[] => listFolders(root).filter((name) => name.toLowerCase() === text.toLowerCase());
  const [found] = existsSync(path) ? [path] : sameLetters().map((name) => join(root, name));
  const real = found === undefined ? path : realpathSync(found);
  if (!isUnder(root, real)) throw new Error(`That is not a folder under ${root}, this machine's TILLER_PROJECT_ROOT.`);
  if (found === undefined || !statSync(real).isDirectory())
    throw new Error(
      `There is no folder ${relative(root, real)} in ${root}. Pick one from the list, or use /project clone.`,
    );
  return real;
}

/** Lists the visible folders in the root, and those one level down in a folder that is not a repository. */
export function listFolders(root: string): string[] {
  const inside = (folder: string): string[] => {
    try {
      return readdirSync(join(root, folder), { withFileTypes: true })
        .filter((entry) => entry.isDirectory() && !entry.name.startsWith("."))
        .map(({ name }) => join(folder, name));
    } catch {
      return [];
    }
  };
  const isRepository = (folder: string): boolean => existsSync(join(root, folder, ".git"));
  const top = inside("");
  return [...top, ...top.flatMap((folder) => (isRepository(folder) ? [] : inside(folder).filter(isRepository)))];
}
