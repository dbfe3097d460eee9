/** Compares two git trees. diff-tree is a plumbing command, so the user's git settings do not affect its output. */
import { displayPath, splitLines } from "../../../worker/git/quoted-paths.ts";
import type { FileChange } from "../contract.ts";

export interface ComparedFile {
  readonly change: FileChange;
  /** Its quoted path, after the one that it had if it was renamed. */
  readonly paths: readonly string[];
  /** The id of its new content, or null if it was deleted. */
  readonly id: string | null;
  readonly isSubmodule: boolean;
}

export interface Comparison {
  readonly files: readonly ComparedFile[];
  /** It has the files in the same order. */
  readonly patch: string;
}

/** A file that is only named, because it is too large to be read. `path` is quoted. */
export interface LargeFile {
  readonly path: string;
  readonly size: number;
  readonly isNew: boolean;
}

type RunGit = (args: readonly string[]) => Promise<string>;

/** git treats a larger file as a binary one, and so leaves it out of a patch. */
const DIFF_TREE = ["-c", "core.bigFileThreshold=10m", "diff-tree", "-r", "--find-renames"];

const CHANGE_BY_STATUS: Readonly<Record<string, FileChange["how"]>> = { A: "new", D: "deleted" };

/** Counting lines reads every file. Without `countsLines`, each file's `lines` is null. */
export async function listChangedFiles(
  run: RunGit,
  from: string,
  to: string,
  isOwn: (path: string) => boolean = () => true,
  countsLines: boolean = true,
): Promise<ComparedFile[]> {
  const lines = splitLines(await run([...DIFF_TREE, "--raw", ...(countsLines ? ["--numstat"] : []), from, to, "--"]));
  const numstat = countsLines ? lines.splice(lines.length / 2) : [];
  return lines.map((raw, index) => {
    const [fields = "", ...paths] = raw.split("\t");
    const [, , , id = "", status = ""] = fields.split(" ");
    const [added, removed] = (numstat[index] ?? "-").split("\t");
    const [path = "", renamedFrom] = paths.map(displayPath).reverse();
    const change: FileChange = {
      path,
      ...(renamedFrom !== undefined && { from: renamedFrom }),
      how: CHANGE_BY_STATUS[status] ?? "changed",
      lines: added === "-" ? null : [Number(added), Number(removed)],
      hasOutsideChanges: !paths.every(isOwn),
    };
    return { change, paths, id: status === "D" ? null : id, isSubmodule: /^:(\d+ )?160000/.test(fields) };
  });
}

export async function compareTrees(
  run: RunGit,
  from: string,
  to: string,
  isOwn?: (path: string) => boolean,
): Promise<Comparison> {
  const [files, patch] = await Promise.all([
    listChangedFiles(run, from, to, isOwn),
    run([...DIFF_TREE, "--patch", from, to, "--"]),
  ]);
  return { files, patch: patch && `${patch}\n` };
}

/** A large file takes the place of an entry with its path. The others come last, since the patch has nothing of them. */
export function withLargeFiles(
  files: readonly ComparedFile[],
  large: readonly LargeFile[],
  isOwn: (path: string) => boolean = () => true,
): ComparedFile[] {
  const result = new Map(files.map((file) => [file.paths.at(-1), file]));
  for (const { path, size, isNew } of large) {
    const how = isNew && (result.get(path)?.change.how ?? "new") === "new" ? "new" : "changed";
    const change = { path: displayPath(path), how, lines: null, size, hasOutsideChanges: !isOwn(path) } as const;
    result.set(path, { change, paths: [path], id: null, isSubmodule: false });
  }
  return [...result.values()];
}

export function totalsOf(files: readonly ComparedFile[]): { files: number; added: number; removed: number } {
  const sum = (side: 0 | 1): number => files.reduce((total, { change }) => total + (change.lines?.[side] ?? 0), 0);
  return { files: files.length, added: sum(0), removed: sum(1) };
}

/** The hunks of each file of a patch, without the file's header. A binary file has none. */
export function splitPatch(patch: string): string[] {
  const files: { readonly header: string; hunks: string }[] = [];
  for (const section of `\n${patch.replace(/\n$/, "")}`.split("\ndiff --git ").slice(1)) {
    const [header, start] = [section.split("\n", 1)[0] ?? "", section.indexOf("\n@@ ")];
    const hunks = start < 0 ? "" : section.slice(start + 1);
    const last = files.at(-1);
    // A file that became a symbolic link, or the reverse, has two sections.
    if (last?.header === header) last.hunks += `\n${hunks}`;
    else files.push({ header, hunks });
  }
  return files.map(({ hunks }) => hunks);
}
