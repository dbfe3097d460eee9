/**
 * Builds the result of `/diff` and of Review, with the buttons that other features add, and stores the diff for
 * paging.
 */
import { ContributionPoint } from "../../../protocol/contract.ts";
import { FILES_LISTED } from "../../../protocol/fields.ts";
import type { JobContext } from "../../../worker/feature-api/session.ts";
import { requireScope } from "../../../worker/git/changes.ts";
import { findEncrypted } from "../../../worker/git/encrypted.ts";
import { displayPath } from "../../../worker/git/quoted-paths.ts";
import { git } from "../../../worker/git/run.ts";
import type { ThreadPlace } from "../../../worker/git/thread-repository.ts";
import { hideInPatch } from "../../../worker/secrets/patch.ts";
import { changesOf, isOwnChange } from "../../snapshots/worker/api.ts";
import type { Diff } from "../contract.ts";
import { type ComparedFile, compareTrees, type Comparison, totalsOf, withLargeFiles } from "./compare.ts";
import { describeUnread, pageOf, type Review, toReviewedFiles, writeReview } from "./pages.ts";
import {
  fingerprintOf,
  hasWorkToLand,
  isAsShown,
  type Landing,
  readWorkState,
  refuseTooManyNewFiles,
  type WorkState,
} from "./work-state.ts";

const ENCRYPTED = "Not shown: a git filter encrypts it.";

/** A button under a diff. The feature that adds it declares a button of the same name on the edge. */
export interface DiffAction {
  readonly name: string;
  /** Buttons are shown in ascending order of this. */
  readonly position: number;
  /** What the button acts on. A diff of one turn has the button only if it shows all of that, and never if this is null. */
  readonly lands: Landing | "nothing" | null;
  /** The button opens a form for a text about the uncommitted changes, or about the whole branch. */
  readonly form?: "uncommitted" | "branch";
}

/** Returns the buttons that a feature has for this state of the work. */
export const diffActions = new ContributionPoint<
  (state: WorkState, place: ThreadPlace) => DiffAction[] | Promise<DiffAction[]>
>();

/** Returns a line for the end of every diff, if the feature has one for this state of the work. */
export const diffRemarks = new ContributionPoint<(state: WorkState, place: ThreadPlace) => string | null>();

/** Is awaited before a diff with these buttons is sent. */
export const diffListeners = new ContributionPoint<
  (context: JobContext, state: WorkState, actions: readonly DiffAction[]) => Promise<void>
>();

export async function listActions(
  { workspace, features }: Pick<JobContext, "workspace" | "features">,
  state: WorkState,
): Promise<DiffAction[]> {
  const actions = await Promise.all(diffActions.valuesIn(features).map(async (list) => list(state, workspace)));
  return actions.flat().sort((a, b) => a.position - b.position);
}

export async function diffResult(
  context: JobContext,
  state: WorkState,
  actions: readonly DiffAction[],
  { files: compared, patch }: Comparison,
  source: Review["source"],
): Promise<Diff> {
  const { id, workspace, uploadFile } = context;
  const { home, threadId } = workspace;
  const paths = compared.flatMap((file) => file.paths.map(displayPath));
  const names = await findEncrypted(workspace.record, state.root, paths, source.kind === "turn" ? "working" : "stored");
  const encrypted = compared.filter((file) => file.paths.some((path) => names.has(displayPath(path))));
  const hidden = await hideInPatch(withoutContentOf(patch, encrypted));
  const files = toReviewedFiles(compared, hidden).map((file) =>
    encrypted.some(({ change }) => change === file.change) ? { ...file, hunks: ENCRYPTED } : file,
  );
  if (files.length > 0) writeReview(home, threadId, id, { source, files });
  for (const listener of diffListeners.valuesIn(context.features)) await listener(context, state, actions);
  return {
    kind: "diff",
    ...state.summary,
    notes: [...describeUnread(compared, hidden, encrypted), ...state.summary.notes],
    remarks: hasWorkToLand(state)
      ? diffRemarks.valuesIn(context.features).flatMap((remark) => remark(state, workspace) ?? [])
      : [],
    actions: actions.map(({ name }) => name),
    files: files.slice(0, FILES_LISTED).map(({ change }) => change),
    total: { ...totalsOf(files), others: files.filter(({ change }) => change.hasOutsideChanges).length },
    upload:
      patch === "" ? null : await uploadFile("changes.diff", { content: hidden, hasHidden: () => hidden !== patch }),
    firstPage: files.length > 0 ? pageOf(files, { review: id, file: 0, page: 0 }) : undefined,
  };
}

/** Leaves only the header of each of these files in the patch. */
function withoutContentOf(patch: string, files: readonly ComparedFile[]): string {
  if (files.length === 0) return patch;
  const side = (prefix: string, quoted: string = ""): string => quoted.replace(/^"?/, `$&${prefix}/`);
  const headers = new Set(files.map(({ paths }) => `diff --git ${side("a", paths[0])} ${side("b", paths.at(-1))}`));
  const withoutContent = (section: string): string => {
    const [header = ""] = section.split("\n", 1);
    return headers.has(header) ? `${header}\nEncrypted files differ\n` : section;
  };
  return patch
    .split(/(?<=\n)(?=diff --git )/)
    .map(withoutContent)
    .join("");
}

export async function readCurrentWork({
  workspace,
  signal,
}: Pick<JobContext, "workspace" | "signal">): Promise<WorkState> {
  await refuseTooManyNewFiles(requireScope(workspace));
  await changesOf(workspace).refresh();
  return readWorkState(workspace, signal);
}

/** In a worktree the changes are against the base branch, and elsewhere against the last commit. */
export async function showWork(context: JobContext, state: WorkState): Promise<Diff> {
  const { workspace, signal } = context;
  const { root, from, to, large } = state;
  const isOwn = (path: string): boolean => isOwnChange(workspace.record, path);
  // This comes first, so that a large file which changes meanwhile makes the buttons out of date.
  const shown = await fingerprintOf(state);
  const { files, patch } = await compareTrees((args) => git(root, args, { signal }), from, to, isOwn);
  const comparison = { files: withLargeFiles(files, large, isOwn), patch };
  const actions = await listActions(context, state);
  return { ...(await diffResult(context, state, actions, comparison, { kind: "commit", commit: from })), shown };
}

/** A button whose diff is out of date shows the new one, and does nothing else. Returns null if the work is still as the button's message showed it. */
export async function showIfChanged(context: JobContext, state: WorkState, shown: string): Promise<Diff | null> {
  return (await isAsShown(state, shown, context.workspace.record.worktree !== null)) ? null : showWork(context, state);
}
