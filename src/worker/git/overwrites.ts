/** A merge replaces an ignored file without a word, and git has no copy of it. `--no-overwrite-ignore` only covers a fast-forward. */
import { displayPath, pathBytes, splitLines } from "./quoted-paths.ts";
import { git, tryGit } from "./run.ts";

const FILES_NAMED = 5;

/** Throws if merging `commit` into the working tree at `root` would replace a file that git does not track there. */
export async function refuseOverwrites(root: string, commit: string, name: string): Promise<void> {
  const list = async (...args: string[]): Promise<string[]> =>
    splitLines(await git(root, ["diff", "--no-ext-diff", "--no-renames", "--name-only", ...args, "--"]));
  const lacking = new Set(await list("--diff-filter=A", "HEAD", commit));
  const incoming = (await list(`HEAD...${commit}`)).filter((path) => lacking.has(path));
  if (incoming.length === 0) return;
  const ignoresCase = (await tryGit(root, ["config", "--bool", "core.ignoreCase"])) === "true";
  const files = findInTheWay(splitLines(await git(root, ["ls-files", "--others"])), incoming, ignoresCase);
  if (files.length === 0) return;
  const more = files.length > FILES_NAMED ? ` and ${files.length - FILES_NAMED} more` : "";
  throw new Error(
    `nothing was merged, because ${name} would overwrite what git does not track in this thread: ${files.slice(0, FILES_NAMED).map(displayPath).join(", ")}${more}. Ask pi to move that away, and try again.`,
  );
}

/** The untracked files that have an incoming file's path, that of one of its folders, or a path below it. */
function findInTheWay(untracked: readonly string[], incoming: readonly string[], ignoresCase: boolean): string[] {
  /** The path comes first, and then each of its folders. */
  const withFolders = (quoted: string): string[] => {
    const path = pathBytes(quoted).toString("latin1").replace(/\/$/, "");
    const names = (ignoresCase ? path.toLowerCase() : path).split("/");
    return names.map((_name, index) => names.slice(0, names.length - index).join("/"));
  };
  const written = incoming.map(withFolders);
  const [files, needed] = [new Set(written.map(([path]) => path)), new Set(written.flat())];
  return untracked.filter((quoted) => {
    const [path = "", ...folders] = withFolders(quoted);
    return needed.has(path) || folders.some((folder) => files.has(folder));
  });
}
