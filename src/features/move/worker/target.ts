/** The target's orders before the owner changes. When it reports that it has received the thread, all of that is on its disk. */
import { constants, existsSync, mkdirSync, readFileSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import { join, relative } from "node:path";
import * as v from "valibot";
import { writeLargeFileAtomic, writeFileAtomic } from "../../../host/atomic-file.ts";
import { sessionFile } from "../../../host/home.ts";
import { deleteFolder, filesUnder, hasLinkAbove, isWithin } from "../../../host/paths.ts";
import type { Project } from "../../../host/project.ts";
import { type WorkspaceRecord, writeRecord } from "../../../host/workspace-records.ts";
import { HIDDEN } from "../../../protocol/text.ts";
import { findGitLayout } from "../../../worker/git/layout.ts";
import { linkOrCopy } from "../../../worker/git/object-store.ts";
import { gitOutside, tryGitOutside } from "../../../worker/git/outside.ts";
import { exportObjects, OBJECT_ID } from "../../../worker/git/publish.ts";
import { joinLines, splitLines } from "../../../worker/git/quoted-paths.ts";
import { isAncestor } from "../../../worker/git/run.ts";
import { requireRepository, type ThreadPlace } from "../../../worker/git/thread-repository.ts";
import { markComplete, nameWorktree, prepareGitFolder } from "../../../worker/git/worktree.ts";
import { findProject, NEW_RECORD } from "../../../worker/workspace/workspace.ts";
import { setFixingAlone } from "../../github/worker/api.ts";
import { protectFromSetup, withholdIgnoredFiles } from "../../worktrees/worker/api.ts";
import type { OrderOf, Report } from "../contract.ts";
import { movedState } from "./api.ts";
import { arrivedPullRequestFile, removeCopy, retireCopy } from "./copies.ts";
import { importSession, journalFile } from "./history.ts";
import { type Manifest, manifestSchema, PARTS } from "./manifest.ts";
import { IN_TERMINAL, inWorktreeSandbox, type OrderContext, refuseIfEnded, withEmptyFolder } from "./order.ts";
import { arrivalNoteFile, moveFolder, readProgress, updateProgress } from "./progress.ts";
import { download } from "./transfer.ts";
import { unpackWorktree } from "./worktree-import.ts";

const NOT_VALID = "what it received is not a thread that it can use. Update tiller on both machines.";

/** The project's folder within its repository, or null if it is in none. */
function prefixOf({ folder }: Project): string | null {
  const layout = findGitLayout(folder);
  return layout && relative(layout.root, folder);
}

/** Those of the commits that the project's repository has. A partial clone downloads nothing for this. */
async function findShared({ folder }: Project, commits: readonly string[]): Promise<string[]> {
  const args = ["rev-list", "--no-walk", "--ignore-missing", "--missing=allow-any", "--stdin"];
  const input = joinLines(commits.filter((id) => OBJECT_ID.test(id)));
  return splitLines(await gitOutside(folder, args, { input }).catch(() => ""));
}

function refuseWithoutSandbox(
  { name }: Project,
  thread: Pick<OrderOf<"check">, "isSandboxed" | "isUntrusted" | "mayLeaveSandbox">,
): void {
  if (thread.isUntrusted)
    throw new Error(
      `this thread has a fork's code, which runs only in the sandbox, and ${name} has none there. Turn it on.`,
    );
  if (thread.isSandboxed && !thread.mayLeaveSandbox)
    throw new Error(
      `${name} has no sandbox there, so what this thread wrote in one would run outside it. Turn it on, or ask the bot's owner to move the thread.`,
    );
}

/** If several projects have the repository, one of the same name is chosen, or else the one that has most of its commits. */
export async function checkTarget({ supervisor }: OrderContext, order: OrderOf<"check">): Promise<Report> {
  const candidates = supervisor.machine.projects.filter((project) => prefixOf(project) === order.prefix);
  const found = await Promise.all(
    candidates.map(async (project) => ({ project, shared: await findShared(project, order.commits) })),
  );
  const rank = ({ project, shared }: (typeof found)[number]): number =>
    project.name === order.name ? Number.MAX_SAFE_INTEGER : shared.length;
  const [best] = found.filter(({ shared }) => shared.length > 0).sort((a, b) => rank(b) - rank(a));
  if (!best) {
    const where = order.prefix === "" ? "" : `, in the folder ${order.prefix}`;
    throw new Error(
      `none of its projects has a commit in common with ${order.name}${where}. Add a clone of that repository there. If it has a shallow one, run \`git fetch --unshallow\` in it.`,
    );
  }
  if (!best.project.sandbox) refuseWithoutSandbox(best.project, order);
  return { kind: "checked", project: best.project.name, shared: best.shared };
}

/** The thread's record for this machine. What someone has allowed on the source is not allowed here. */
function toOwnRecord({ supervisor, threadId }: OrderContext, { record }: Manifest, served: Project): WorkspaceRecord {
  const { env: _, ...project } = served;
  const { path, branch } = nameWorktree(supervisor.machine.home, threadId);
  // tiller moves this branch in the user's repository, outside any sandbox.
  if (record.worktree?.branch.replace(/-\d+$/, "") !== branch) throw new Error(NOT_VALID);
  if (record.worktree.base.startsWith("-")) throw new Error(NOT_VALID);
  // No thread that shares another's cap can move, and this one would spend against a thread of this machine's.
  if (record.payerId !== undefined) throw new Error(NOT_VALID);
  const worktree = { ...record.worktree, path, start: "", tree: null, snapshot: undefined, setup: "pending" } as const;
  const { approvedTools, isTrustDeferred } = NEW_RECORD;
  return { ...record, project, folder: join(path, prefixOf(served) ?? ""), worktree, approvedTools, isTrustDeferred };
}

/** The source removes its copy next, so a power cut must not take what exists nowhere else. */
async function flushToDisk(files: readonly string[]): Promise<void> {
  for (const file of files) {
    const handle = await open(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(() => null);
    try {
      if ((await handle?.stat())?.isFile()) await handle?.sync();
    } finally {
      await handle?.close();
    }
  }
}

/** Returns whether the worktree has a sandbox here. */
async function buildWorktree(
  context: OrderContext,
  { mayLeaveSandbox }: OrderOf<"receive">,
  { shared, wasSandboxed, worktree }: Manifest & { readonly worktree: object },
  { home, threadId, record }: ThreadPlace,
  incoming: string,
): Promise<boolean> {
  const { contents, state } = worktree;
  const { title, project, folder } = record;
  // The git folder begins at a commit that this machine has. No feature's field applies to unpacking.
  const planned = record.worktree && { ...record.worktree, start: shared[0] ?? "" };
  const place = { home, threadId, record: { ...NEW_RECORD, title, project, folder, worktree: planned } };
  const repository = requireRepository(place);
  await prepareGitFolder(repository);
  if ((await repository.store.findMissing(shared)).length > 0) await repository.store.update(true);
  const parts = join(repository.sharedFolder, "move");
  mkdirSync(parts, { recursive: true });
  for (const part of [PARTS.objects, PARTS.files, PARTS.lfs(0), PARTS.lfs(1)])
    if (existsSync(join(incoming, part))) await linkOrCopy(join(incoming, part), join(parts, part));
  const isSandboxed = await inWorktreeSandbox(context, place, async (hasSandbox) => {
    if (!hasSandbox) refuseWithoutSandbox(project, { isSandboxed: wasSandboxed, isUntrusted: false, mayLeaveSandbox });
    const warn = (cause: string): void => context.supervisor.log.warn(cause);
    await unpackWorktree(repository, { contents, shared, parts, folder, warn, signal: context.signal });
    const missing = await repository.store.findMissing([state.start, ...contents.kept]);
    if (missing.length > 0) await exportObjects(repository, missing, "store", context.signal);
    const base = repository.state.givenRefs[repository.baseRef];
    // A base that lacks the thread's start would otherwise be taken for one whose history was rewritten.
    const isStartRemote = state.isStartRemote || !base || !(await isAncestor(repository.path, state.start, base));
    repository.update({ ...state, isStartRemote, published: readProgress(home, threadId).published });
    return hasSandbox;
  });
  await deleteFolder(parts);
  const { path } = repository;
  const uncommitted = contents.files
    .map((name) => join(path, name))
    .filter((file) => isWithin(file, path) && !hasLinkAbove(path, relative(path, file)));
  await flushToDisk([...filesUnder(join(path, ".git")), ...uncommitted]);
  withholdIgnoredFiles(repository);
  protectFromSetup(repository, worktree.ownUntracked);
  markComplete(repository);
  return isSandboxed;
}

async function installHistory(
  { home, threadId, record }: ThreadPlace,
  manifest: Manifest,
  incoming: string,
): Promise<void> {
  for (const session of manifest.sessions) {
    const lines = importSession(join(incoming, PARTS.session(session)), record.folder);
    await writeLargeFileAtomic(sessionFile(home, threadId, session), lines);
  }
  for (const [index, attachment] of manifest.attachments.entries())
    await writeLargeFileAtomic(
      join(home.files, threadId, ...attachment),
      await readFile(join(incoming, PARTS.attachment(index))),
    );
  const journal = join(incoming, PARTS.journal);
  if (existsSync(journal)) writeFileAtomic(journalFile(home, threadId), readFileSync(journal));
  writeFileAtomic(
    arrivalNoteFile(home, threadId),
    `This conversation has moved to another machine. You now work in ${record.folder}, which has your commits and your uncommitted changes, and attached files are in ${join(home.files, threadId)}. Earlier absolute paths no longer exist. ${manifest.note} Above, ${HIDDEN} marks a secret that was left out: never copy it as if it were the real text.`,
  );
}

export async function receiveThread(context: OrderContext, order: OrderOf<"receive">): Promise<Report> {
  const { supervisor, threadId, move } = context;
  const { home, projects } = supervisor.machine;
  refuseIfEnded(context);
  const { arriving } = readProgress(home, threadId);
  if (arriving?.move === move && arriving.report) return arriving.report;
  if (arriving && arriving.move > move) throw new Error("a later move has begun here.");
  const project = findProject(projects, order.project);
  if (!(await supervisor.endSession(threadId))) throw new Error(IN_TERMINAL);
  // The machine may have missed the end of the move with which the thread left it, or of one that was cancelled.
  await (arriving ? removeCopy(context) : retireCopy(context));
  updateProgress(home, threadId, { arriving: { move } });

  const incoming = join(moveFolder(home, threadId), "incoming");
  return withEmptyFolder(incoming, async () => {
    await download(context, order, incoming);
    const parsed = v.safeParse(manifestSchema, JSON.parse(readFileSync(join(incoming, PARTS.manifest), "utf8")));
    if (!parsed.success) throw new Error(NOT_VALID);
    const manifest = parsed.output;
    const { worktree, followed } = manifest;
    const place = { home, threadId, record: toOwnRecord(context, manifest, project) };
    const isSandboxed = worktree && (await buildWorktree(context, order, { ...manifest, worktree }, place, incoming));
    for (const state of movedState.valuesIn(supervisor)) {
      const text = manifest.features[state.name];
      if (text !== undefined) await state.write(home, threadId, text);
    }
    await installHistory(place, manifest, incoming);
    if (followed) writeFileAtomic(arrivedPullRequestFile(home, threadId), JSON.stringify(followed));
    setFixingAlone(place, manifest.isFixingAlone);
    writeRecord(home, threadId, place.record);
    await flushToDisk([join(home.threads, `${threadId}.json`)]);

    const { baseRef, worktree: own } = requireRepository(place);
    const hasBase =
      own.fetchesBase || (await tryGitOutside(project.folder, ["rev-parse", "--verify", baseRef])) !== null;
    const hasLeftSandbox = manifest.wasSandboxed && isSandboxed === false;
    const missingBase = hasBase ? null : own.base;
    const report = {
      kind: "received",
      missingBase,
      hasLeftSandbox,
      isSandboxed: isSandboxed ?? project.sandbox !== undefined,
    } as const;
    updateProgress(home, threadId, { arriving: { move, report } });
    return report;
  });
}
