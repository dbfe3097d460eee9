/** Refuses a diff of thousands of new files before git has to read them. They are nearly always in a folder to ignore. */
import { displayPath, splitLines } from "./quoted-paths.ts";
import { git } from "./run.ts";
import { pathspecsOf, type Scope } from "./scope.ts";

const NEW_FILES_LIMIT = 5_000;
/** Inside one of these, the advice would name a package or a cache instead of the folder itself. */
const GENERATED_FOLDER = /(^|\/)(\.[^/]+|node_modules|venv|vendor|target|build|dist|out)\/$/;

export async function refuseTooManyNewFiles(scope: Scope): Promise<void> {
  const paths = splitLines(
    await git(scope.root, ["ls-files", "--others", "--exclude-standard", ...pathspecsOf(scope)]),
  );
  if (paths.length > NEW_FILES_LIMIT) throw new Error(describeNewFiles(paths.map(displayPath)));
}

export function describeNewFiles(paths: readonly string[]): string {
  const format = (count: number): string => count.toLocaleString("en");
  const [folder, inside] = findLargestFolder("", paths);
  const where = folder === "" ? "the top folder" : folder;
  return (
    `there are ${format(paths.length)} new files, and a diff takes up to ${format(NEW_FILES_LIMIT)}. ` +
    `${format(inside.length)} of them are in ${where}. Ask pi to add those to .gitignore, ` +
    "or to `git add` them if they belong in the repository."
  );
}

/** The top-level folder with the most paths, or a folder within it that holds nearly all of those. */
function findLargestFolder(parent: string, paths: readonly string[]): [folder: string, paths: readonly string[]] {
  const groups = Map.groupBy(paths, (path) => path.slice(0, path.indexOf("/", parent.length) + 1) || parent);
  const [folder, inside] = [...groups].reduce((most, group) => (group[1].length > most[1].length ? group : most));
  if (parent !== "" && inside.length < 0.9 * paths.length) return [parent, paths];
  return folder === parent || GENERATED_FOLDER.test(folder) ? [folder, inside] : findLargestFolder(folder, inside);
}
