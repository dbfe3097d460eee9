/** The source's orders before the owner changes. They leave its copy of the thread as it is. */
import { existsSync, statSync } from "node:fs";
import { copyFile, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import * as v from "valibot";
import { activeHandoffs } from "../../../host/handoff.ts";
import { sessionFile } from "../../../host/home.ts";
import { readRecord } from "../../../host/workspace-records.ts";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import { gitOutside, tryGitOutside } from "../../../worker/git/outside.ts";
import { splitLines } from "../../../worker/git/quoted-paths.ts";
import { repositoryOf, type ThreadPlace, type ThreadRepository } from "../../../worker/git/thread-repository.ts";
import { isWorktreeComplete, prepareGitFolder } from "../../../worker/git/worktree.ts";
import { registerValues } from "../../../worker/secrets/known.ts";
import { redact } from "../../../worker/secrets/redact.ts";
import { ProjectSecrets, registerSecretFiles } from "../../../worker/secrets/sources.ts";
import { remoteCalls } from "../../../worker/session/ipc.ts";
import { withCurrentSettings } from "../../../worker/workspace/workspace.ts";
import { isFixingAlone, readFollowed } from "../../github/worker/api.ts";
import { findOwnUntrackedFiles } from "../../worktrees/worker/api.ts";
import { COMMITS_COMPARED, type LeftBehind, type OrderOf, type Report } from "../contract.ts";
import { movedState } from "./api.ts";
import type { MoveCalls } from "./calls.ts";
import { keptFolder } from "./copies.ts";
import { exportSession, journalFile, listAttachments, listSessions, measureHistory } from "./history.ts";
import { type Manifest, threadStateSchema, PARTS } from "./manifest.ts";
import { IN_TERMINAL, inWorktreeSandbox, type OrderContext, refuseIfEnded, withEmptyFolder } from "./order.ts";
import { moveFolder, readProgress, updateProgress } from "./progress.ts";
import { refuseIfTooLarge, upload } from "./transfer.ts";
import { findFiles, listIgnored, packWorktree, type Survey, surveyWorktree } from "./worktree-export.ts";

function findThread({ supervisor, threadId }: OrderContext): { place: ThreadPlace; repository: ThreadRepository } {
  const { home, projects } = supervisor.machine;
  const record = readRecord(home, threadId);
  const place = record && { home, threadId, record: withCurrentSettings(record, projects) };
  const repository = place && repositoryOf(place);
  if (!place || !repository || repository.worktree.start !== "")
    throw new Error("it has no worktree for this thread. Send a message first.");
  if (activeHandoffs(home).includes(threadId)) throw new Error(IN_TERMINAL);
  return { place, repository };
}

/** All of the latest commits, then fewer and fewer, and the first. `history` begins with the latest. */
export function sampleHistory(history: readonly string[]): string[] {
  const sample: string[] = [];
  for (let at = 0; at < history.length - 1; at += 1 + Math.floor(at / 16)) sample.push(history[at] ?? "");
  return [...sample, ...history.slice(-1)];
}

/** They are read outside the worktree, whose commands could otherwise make the thread pass for another project's. */
async function sampleCommits(repository: ThreadRepository): Promise<string[]> {
  const { state, store, project } = repository;
  const history = await (isWorktreeComplete(repository)
    ? store.git(["rev-list", "--first-parent", state.start])
    : gitOutside(project.root, ["rev-list", "--first-parent", "HEAD"]));
  const commits = new Set([...sampleHistory(splitLines(history)), ...Object.values(state.givenRefs)]);
  return [...commits].slice(0, COMMITS_COMPARED);
}

/** A thread whose worktree is gone goes on from its branch, if that exists. The target would start from the base. */
async function refuseIfOnlyOnBranch({ project, branchRef, worktree }: ThreadRepository): Promise<void> {
  if ((await tryGitOutside(project.root, ["rev-parse", "--verify", "--quiet", branchRef])) !== null)
    throw new Error(
      `the worktree is gone, and the thread's commits are only on the branch ${worktree.branch}. Send a message, which restores the worktree, and use /move again.`,
    );
}

export async function inspectThread(context: OrderContext): Promise<Report> {
  const { place, repository } = findThread(context);
  const { home, threadId, record } = place;
  const history = measureHistory(home, threadId);
  refuseIfTooLarge(history);
  await (isWorktreeComplete(repository) ? prepareGitFolder(repository) : refuseIfOnlyOnBranch(repository));
  const isSandboxed =
    isWorktreeComplete(repository) &&
    (await inWorktreeSandbox(context, place, async (hasSandbox) => {
      refuseIfTooLarge([...history, ...(await findFiles(repository)).sizes]);
      return hasSandbox;
    }));
  return {
    kind: "inspected",
    name: record.project.name,
    prefix: relative(repository.path, record.folder),
    commits: await sampleCommits(repository),
    isSandboxed,
    isUntrusted: repository.worktree.isUntrusted === true,
  };
}

/** Returns the commands that were running in the background, or null if the session has work in progress. */
async function endSession({ supervisor, threadId, move, signal }: OrderContext): Promise<string[] | null> {
  const { home } = supervisor.machine;
  const call = supervisor.sessionOf(threadId);
  const running = call
    ? await remoteCalls<MoveCalls>(call)
        .listBackgroundCommands()
        .catch(() => [])
    : [];
  const { stopped } = readProgress(home, threadId);
  const commands = [...new Set([...(stopped?.move === move ? stopped.commands : []), ...running.map(redact)])];
  updateProgress(home, threadId, { stopped: { move, commands } });
  signal.throwIfAborted();
  return (await supervisor.endSession(threadId)) ? commands : null;
}

interface PackedFiles extends Pick<Manifest, "worktree" | "wasSandboxed"> {
  readonly ignored: string[];
  readonly secrets: string[];
  readonly ownFiles: string[];
}

function surveyThread(
  { supervisor }: OrderContext,
  repository: ThreadRepository,
  shared: readonly string[],
): Promise<Survey> {
  const kept = movedState.valuesIn(supervisor).flatMap((state) => state.listObjects?.(repository) ?? []);
  return surveyWorktree(repository, shared, kept);
}

function packFiles(context: OrderContext, shared: readonly string[], folder: string): Promise<PackedFiles> {
  const { place, repository } = findThread(context);
  if (!isWorktreeComplete(repository))
    return Promise.resolve({ worktree: null, wasSandboxed: false, ignored: [], secrets: [], ownFiles: [] });
  return inWorktreeSandbox(context, place, async (wasSandboxed) => {
    const survey = await surveyThread(context, repository, shared);
    const { contents, secrets, sizes } = survey;
    refuseIfTooLarge(sizes);
    await packWorktree(repository, survey, folder, context.signal);
    const packed = new Set(contents.files);
    const own = (await findOwnUntrackedFiles(repository)).map(([name]) => name);
    const ownFiles = [...new Set([...own.filter((name) => !packed.has(name)), ...secrets])];
    const ownUntracked = own.filter((name) => packed.has(name));
    const worktree = { contents, ownUntracked, state: v.parse(threadStateSchema, repository.state) };
    return { worktree, wasSandboxed, ignored: await listIgnored(repository), secrets, ownFiles };
  });
}

async function packHistory(
  { home, threadId }: ThreadPlace,
  folder: string,
): Promise<Pick<Manifest, "sessions" | "attachments">> {
  const [sessions, attachments] = [listSessions(home, threadId), listAttachments(home, threadId)];
  for (const session of sessions)
    await writeFile(join(folder, PARTS.session(session)), exportSession(sessionFile(home, threadId, session)));
  for (const [index, attachment] of attachments.entries())
    await copyFile(join(home.files, threadId, ...attachment), join(folder, PARTS.attachment(index)));
  if (existsSync(journalFile(home, threadId))) await copyFile(journalFile(home, threadId), join(folder, PARTS.journal));
  return { sessions, attachments };
}

function toNames(all: readonly string[]): LeftBehind["ignored"] {
  return { listed: all.slice(0, FILES_LISTED), count: all.length };
}

function describeForPi({ ignored, secrets, processes }: LeftBehind): string {
  const files = JSON.stringify([...secrets.listed, ...ignored.listed]);
  return redact(
    `Ignored files and files with secrets were not moved, among them ${files}. These background commands were stopped: ${JSON.stringify(processes.listed)}.`,
  );
}

/** Returns null while the session has work in progress. The order is then given again. */
export async function packThread(context: OrderContext, { shared }: OrderOf<"pack">): Promise<Report | null> {
  const { supervisor, threadId, move } = context;
  const { home, secretFiles } = supervisor.machine;
  refuseIfEnded(context);
  // A move that is bound to fail must not end the thread's background processes.
  const before = findThread(context);
  if (supervisor.sessionOf(threadId) && isWorktreeComplete(before.repository)) {
    const { sizes } = await inWorktreeSandbox(context, before.place, () =>
      surveyThread(context, before.repository, shared),
    );
    refuseIfTooLarge([...measureHistory(home, threadId), ...sizes]);
  }
  const processes = await endSession(context);
  if (processes === null) return null;

  const folder = join(moveFolder(home, threadId), "outgoing");
  return withEmptyFolder(folder, async () => {
    // This is the file system's own clock, which can be behind `Date.now()`.
    const packedAt = statSync(folder).ctimeMs;
    const { place } = findThread(context);
    registerSecretFiles(secretFiles);
    registerValues(new ProjectSecrets(place.record, home.root).read(true), "project");
    const { ignored, secrets, ownFiles, ...files } = await packFiles(context, shared, folder);
    const keptIn = ownFiles.length > 0 ? keptFolder(home, threadId, move) : null;
    const left = { ignored: toNames(ignored), secrets: toNames(secrets), processes: toNames(processes), keptIn };
    const features: Manifest["features"] = {};
    for (const state of movedState.valuesIn(supervisor)) features[state.name] = await state.read(home, threadId);
    const { name, folder: projectFolder, worktree, approvals, approvalMinutes, spendCap } = place.record.project;
    const manifest: Manifest = {
      ...files,
      ...(await packHistory(place, folder)),
      // The target has its own settings, and the source's can have a secret, as in its setup command.
      record: {
        ...place.record,
        project: { name, folder: projectFolder, worktree, approvals, approvalMinutes, spendCap },
      },
      shared,
      followed: readFollowed(home, threadId),
      isFixingAlone: isFixingAlone(place),
      features,
      note: describeForPi(left),
    };
    await writeFile(join(folder, PARTS.manifest), JSON.stringify(manifest));
    const archive = await upload(context, folder);
    updateProgress(home, threadId, { sent: { move, packedAt, ownFiles } });
    return { kind: "packed", ...archive, left };
  });
}
