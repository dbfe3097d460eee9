/** `/sh`, `/btw` and `/file`. */
import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import type { BashOperations } from "@earendil-works/pi-coding-agent";
import type { Home } from "../../host/home.ts";
import { isWithin, realPath } from "../../host/paths.ts";
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import { UPLOAD_LIMIT } from "../../protocol/events.ts";
import { clip, describeSize } from "../../protocol/text.ts";
import { defineSessionFeature, type JobHandler } from "../../worker/feature-api/session.ts";
import { findRepository } from "../../worker/git/changes.ts";
import { withGitIn } from "../../worker/git/confinement.ts";
import { refuseEncrypted } from "../../worker/git/encrypted.ts";
import { gitOutside } from "../../worker/git/outside.ts";
import { splitNul } from "../../worker/git/run.ts";
import { toChoices } from "../../worker/pi/choices.ts";
import { askModel } from "../../worker/pi/models.ts";
import { sdk } from "../../worker/pi/sdk.ts";
import { decodeText, hideInFile } from "../../worker/secrets/scan.ts";
import { filesOf } from "../../worker/tools/send-file.ts";
import { OUTPUT_KEPT } from "../../worker/tools/shell.ts";
import type { Workspace } from "../../worker/workspace/workspace.ts";
import { changesOf, SnapshotRepository } from "../snapshots/worker/api.ts";
import { contract, type jobs, TEXT_SHOWN } from "./contract.ts";

/** `/sh`: runs a command with no model call. pi adds it to the history, and waits for the end of a run to do so. */
const handleSh: JobHandler<typeof jobs.sh> = async ({ command }, context) => {
  const { session, workspace, shell, signal, showOutput, uploadFile } = context;
  const problem = workspace.findProblem();
  if (problem !== null) throw new Error(problem);
  // pi's own abort would end every such command, so each gets the signal of its own job.
  const operations: BashOperations = {
    async exec(full, cwd, options) {
      const result = await shell.exec(full, cwd, { ...options, signal });
      if (signal.aborted) options.onData(Buffer.from("\n[Stopped by the user]\n"));
      return result;
    },
  };
  let recent = "";
  const onChunk = (chunk: string): void => showOutput((recent = (recent + chunk).slice(-OUTPUT_KEPT)));
  const {
    output,
    exitCode = null,
    truncated,
  } = await changesOf(workspace).trackOtherWriter(() => session.executeBash(command, onChunk, { operations }));
  await workspace.publisher?.publish();
  const all = truncated ? `[Only the end of the output is kept]\n${output}` : output;
  const upload = output.length > TEXT_SHOWN ? await uploadFile("output.txt", all) : null;
  return { exitCode, output: output.trimEnd(), upload };
};

const PROMPT =
  "You are given the transcript of a user's conversation with a coding agent, which may still be working, and a side " +
  "question of the user's. Answer the question briefly from the transcript and from what you know. You have no tools: " +
  "do not go on with the agent's task, and say so if the transcript does not have the answer.";

/** `/btw`: answers a side question from the conversation. Neither the question nor the answer enters the history. */
const handleBtw: JobHandler<typeof jobs.btw> = async ({ question }, context) => {
  const transcript = sdk.serializeConversation(sdk.convertToLlm(context.session.messages));
  const text = `<transcript>\n${transcript}\n</transcript>\n\nThe side question: ${question}`;
  const answer = await askModel(context, PROMPT, text, context.signal);
  return { answer, upload: answer.length > TEXT_SHOWN ? await context.uploadFile("answer.md", answer) : null };
};

/** `/file`: shows a file of the thread's folder, or uploads it. For a folder, it lists the entries. */
const handleFile: JobHandler<typeof jobs.file> = async ({ path: typed }, { workspace, secretFiles, uploadFile }) => {
  const folder = realPath(workspace.record.folder);
  const real = realPath(await findPath(workspace, folder, typed));
  if (!isWithin(real, folder))
    throw new Error("that path leads outside this thread's folder. Pick a file from the list.");
  const [path, files] = [relative(folder, real), filesOf(workspace)];
  if (secretFiles.map(realPath).includes(real)) throw new Error(`${path} holds credentials, and is never sent.`);
  if (!existsSync(real)) throw new Error(`there is no ${path} in this thread's folder. Pick a file from the list.`);
  const { kind, size } = await files.stat(real);
  if (kind === "folder") {
    const text = (await files.list(real)).sort().join("\n");
    return {
      path: `${path || "."}/`,
      size: 0,
      text,
      upload: text.length > TEXT_SHOWN ? await uploadFile("files.txt", text) : null,
    };
  }
  if (kind !== "file") throw new Error(`${path} is neither a file nor a folder.`);
  if (size > UPLOAD_LIMIT)
    throw new Error(
      `${path} has ${describeSize(size)}, and the limit is ${describeSize(UPLOAD_LIMIT)}. /sh can show a part of it.`,
    );
  await refuseEncrypted(workspace.record, real);
  const { bytes, hasHidden } = await hideInFile(await files.read(real, UPLOAD_LIMIT));
  const text = isUtf8(bytes) ? (decodeText(bytes)?.text ?? null) : null;
  const name = basename(real).replace(/["\\\r\n]/g, "_");
  const isShownWhole = text !== null && text.length <= TEXT_SHOWN;
  return {
    path,
    size,
    text: text && clip(text, TEXT_SHOWN),
    upload: isShownWhole ? null : await uploadFile(name, { content: bytes, hasHidden: () => hasHidden }),
  };
};

/** Also accepts a path as pi's answers write it, and the end of a path if only one file has that end. */
async function findPath({ home, record }: Workspace, folder: string, typed: string): Promise<string> {
  const bare = typed.replace(/^@|^[`"']|[`"']$/g, "").replace(/:\d+([:-]\d+)?$/, "");
  const exact = [typed, bare].map((path) => resolve(folder, path)).find((path) => existsSync(path));
  if (exact !== undefined) return exact;
  // The value of an autocomplete choice is only the end of a long path.
  const end = typed.length < 99 ? `/${bare}` : typed;
  const [match, ...others] = (await listFolderFiles(home, record)).filter((path) => path.endsWith(end));
  if (match && others.length > 0)
    throw new Error(`more than one file is called that, such as ${match}. Pick one from the list.`);
  return resolve(folder, match ?? bare);
}

export const sideTasks = defineSessionFeature(contract, {
  jobs: { sh: handleSh, btw: handleBtw, file: handleFile },
  queries: { files: async (_input, { home, findPlace }) => toChoices(await listFolderFiles(home, findPlace())) },
});

const FILES_LIMIT = 20_000;

/** Paths are relative to the folder. In a repository, ignored files are left out. It needs no sandbox. */
async function listFolderFiles(
  home: Home,
  { folder, worktree, project }: Pick<WorkspaceRecord, "folder" | "worktree" | "project">,
): Promise<string[]> {
  const args = ["ls-files", "-z", "--others", "--exclude-standard"];
  const root = worktree?.path ?? findRepository(folder)?.root;
  if (root === undefined) return walk(folder);
  const prefix = relative(root, folder);
  const options = { env: { GIT_LITERAL_PATHSPECS: "1" } };
  // Commands can write a worktree's own configuration. The snapshots' repository is tiller's, and its index here is empty.
  const output = worktree
    ? await withGitIn(null, () =>
        new SnapshotRepository(home, project.folder, { root, prefix: "" }).git([...args, "--", prefix || "."], options),
      )
    : await gitOutside(folder, [...args, "--cached", "--", prefix || "."], options);
  return splitNul(output)
    .slice(0, FILES_LIMIT)
    .map((path) => (prefix ? path.slice(prefix.length + 1) : path));
}

/** The files nearest to the top come first, so they are listed even if the folder has more than the limit. */
function walk(folder: string): string[] {
  const [folders, files] = [[""], [] as string[]];
  // Iterating an array also visits the items that are added meanwhile.
  for (const parent of folders) {
    if (files.length + folders.length >= FILES_LIMIT) break;
    try {
      for (const entry of readdirSync(join(folder, parent), { withFileTypes: true }))
        if (!entry.isDirectory()) files.push(join(parent, entry.name));
        else if (!/^(\.|node_modules$)/.test(entry.name)) folders.push(join(parent, entry.name));
    } catch {
      // A folder that cannot be read has nothing to offer.
    }
  }
  return files;
}
