/** Finds the files that a git filter encrypts. The working tree has their plain text, which a thread must never show. */
import { relative } from "node:path";
import { isWithin, realPath } from "../../host/paths.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { tryGitOutside } from "./outside.ts";
import { git, splitNul, tryGit } from "./run.ts";

/** git does not say what a filter does, so any other than these may encrypt. */
const HARMLESS =
  /^(lfs|fat|media|annex|ident|indent|tabspace|(nb|ipynb|jupyter|strip|prettier|clang-format|rcs-|keyword).*)$/i;
const ENCRYPTS = /crypt|secre|sops|gpg|vault|seal|cipher|openssl|\bage(box)?\b|\benc\b|strongbox/i;
const LIST_FILTERS = ["config", "--get-regexp", String.raw`^filter\..*\.(clean|smudge|process)$`];

/**
 * Returns those of `paths`, which are relative to `root`, whose text must not be shown. `working` is the text in the
 * working tree. `stored` is what git has made of it, which is plain only if a filter of the user's failed to run: so a filter
 * that a command has set up cannot keep code out of `/diff`.
 */
export async function findEncrypted(
  { project }: WorkspaceRecord,
  root: string,
  paths: readonly string[],
  form: "working" | "stored",
): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const input = paths.map((path) => `${path}\0`).join("");
  // The index still has an attribute that was removed since the last commit.
  const outputs = await Promise.all(
    [[], ["--cached"]].map((flags) => git(root, ["check-attr", "-z", "--stdin", ...flags, "filter"], { input })),
  );
  const fields = splitNul(outputs.join(""));
  const filtered = fields.flatMap((filter, index) =>
    index % 3 === 2 && !/^(un)?set$|^unspecified$/.test(filter) && !HARMLESS.test(filter)
      ? { path: fields[index - 2] ?? "", filter }
      : [],
  );
  if (filtered.length === 0) return new Set();
  const lists = await Promise.all([
    tryGitOutside(project.folder, LIST_FILTERS),
    form === "working" ? tryGit(root, LIST_FILTERS) : null,
  ]);
  const settings = lists.join("\n").split("\n");
  const encrypts = (filter: string): boolean =>
    settings.some((line) => line.startsWith(`filter.${filter}.`) && (form === "working" || ENCRYPTS.test(line)));
  return new Set(filtered.filter(({ filter }) => encrypts(filter)).map(({ path }) => path));
}

/** Throws if the file at this absolute path is one of the thread's that a filter encrypts. */
export async function refuseEncrypted(record: WorkspaceRecord, path: string): Promise<void> {
  const [folder, file] = [realPath(record.folder), realPath(path)];
  const name = relative(folder, file);
  if (!isWithin(file, folder)) return;
  // git fails outside a repository, where no file has a filter.
  const encrypted = await findEncrypted(record, folder, [name], "working").catch(() => new Set());
  if (encrypted.size > 0)
    throw new Error(`a git filter encrypts ${name}, so it is never sent. Read it on the machine.`);
}
