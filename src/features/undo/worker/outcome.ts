/** Says what a restoration changes, and names all that it leaves. The same words serve its plan and its result. */
import { FILES_LISTED } from "../../../protocol/fields.ts";
import type { JobContext } from "../../../worker/feature-api/session.ts";
import { displayPath } from "../../../worker/git/quoted-paths.ts";
import { tryGit } from "../../../worker/git/run.ts";
import {
  differingKeys,
  type EditedFolder,
  fullNameOf,
  type Note,
  type Outcome,
  type Restoration,
} from "../../snapshots/worker/api.ts";
import { type ConflictPolicy, NOTES_LISTED, type Restoration as RestoreResult } from "../contract.ts";
import type { UndoPlan } from "./plan.ts";

const STAYS = {
  merged: "its commits are merged already. To take them back there too, Commit and Merge",
  moved: "it has moved since",
  "not-allowed": "undo does not move it here",
} as const;

export async function describePlan(
  folder: EditedFolder,
  plan: UndoPlan,
  policy: ConflictPolicy,
): Promise<Pick<Outcome, "files" | "gitChanges" | "remarks">> {
  const { updates, merged, conflicts, skipped, lost, copies, possibleCopies } = plan.files;
  const { staysBecause, keptRefs, isStashKept } = plan.git;
  const named = (lead: string, paths: readonly string[]): Note[] =>
    paths.length > 0 ? [{ lead, names: [...paths] }] : [];
  const files = [
    ...updates.map(({ path, to }) => ({
      path: displayPath(path),
      how: to === null ? ("deleted" as const) : merged.has(path) ? ("merged" as const) : ("restored" as const),
    })),
    ...plan.large.map((path) => ({ path, how: "restored" as const })),
    ...plan.deletedLarge.map((path) => ({ path, how: "deleted" as const })),
    ...plan.modeChanges.map((path) => ({ path, how: "mode" as const })),
  ];
  const [skippedNames, listed] = [skipped.map(displayPath), new Set([...lost, ...files.map(({ path }) => path)])];
  for (const name of skippedNames) listed.add(name);
  const conflictLead = {
    ask: "",
    keep: "Left as they are, with their later edits",
    overwrite: "Later edits were overwritten in",
  };
  const { head, operation } = plan.to.git;
  return {
    files,
    gitChanges: await describeGitChanges(folder, plan),
    remarks: [
      ...named("Gone, and in no snapshot", lost),
      ...named("Left, because they may hold the only copy of that", copies.map(displayPath)),
      ...named(
        "These may hold the only copy of that",
        policy === "ask" ? possibleCopies.filter((path) => !copies.includes(path)).map(displayPath) : [],
      ),
      ...named("Someone else was at work at the same time, and may have changed", plan.uncertain),
      ...named(conflictLead[policy], policy === "ask" ? [] : conflicts.map(displayPath)),
      ...named("Left, because another thread or a person changed them", plan.others),
      ...named("What a pull, a merge or a switch brought stays in", plan.pulled),
      ...named(
        "Left as they are, because they are or were ignored, outside the snapshots, over 10 MiB, or in the way",
        skippedNames,
      ),
      ...named(
        "Changed, and not taken back, because they are ignored, over 10 MiB, in a submodule or git's own",
        plan.unrecorded.filter((path) => !listed.has(path)),
      ),
      ...named("Already pushed, and still on the remote", plan.pushed.map(shortName)),
      ...(staysBecause
        ? [
            {
              lead: `The branch stays at ${head.slice(0, 7) || "no commit"}${operation && ", in an unfinished merge or rebase"}, because ${STAYS[staysBecause]}`,
              names: [],
            },
          ]
        : []),
      ...named("These stay as they are in git", [
        ...keptRefs.map((name) => shortName(fullNameOf(name, folder.worktree))),
        ...(isStashKept ? ["the stash"] : []),
      ]),
    ],
  };
}

function shortName(ref: string): string {
  return ref.replace(/^refs\/\w+\//, "");
}

async function describeGitChanges({ repository, worktree }: EditedFolder, plan: UndoPlan): Promise<string[]> {
  const [from, to] = [plan.from.git, plan.to.git];
  const nameOf = (name: string): string => shortName(fullNameOf(name, worktree));
  const count = async (range: string, verb: string): Promise<string> => {
    const commits = Number(await tryGit(repository.root, ["rev-list", "--count", range, "--"]));
    return commits > 0 ? `, ${verb} ${commits} ${commits === 1 ? "commit" : "commits"}` : "";
  };
  const moves =
    from.head === to.head
      ? ""
      : (await count(`${to.head}..${from.head}`, "without")) + (await count(`${from.head}..${to.head}`, "with"));
  const refs = differingKeys(from.refs, to.refs)
    .filter((name) => name !== to.branch)
    .map(nameOf);
  return [
    (from.branch !== to.branch || from.head !== to.head) &&
      `Branch: ${nameOf(to.branch) || "none"}, at ${to.head.slice(0, 7) || "no commit"}${moves}`,
    from.operation !== to.operation && `Unfinished merge or rebase: ${to.operation ? "restored" : "abandoned"}`,
    refs.length > 0 && `Branches and tags as they were: ${refs.join(", ")}`,
    from.stash.join() !== to.stash.join() && "Stash: restored",
    differingKeys(from.staged, to.staged).length > 0 && "Index: restored",
  ].filter((line) => typeof line === "string");
}

const NAMES_LISTED = 5;

/** A message has room for about this many characters of names and notes. A longer result has a file with all of them. */
const LENGTH_SHOWN = 1_300;

export async function toResult(
  context: JobContext,
  { id, change, anchorId, outcome }: Restoration,
): Promise<RestoreResult> {
  return { kind: "restored", id: change || anchorId ? id : "", ...(await listOutcome(context, outcome, [])) };
}

type Listed = Omit<Extract<RestoreResult, { kind: "restored" }>, "kind" | "id">;

/** Fits an outcome to a message. If anything has to be left out, all of it is uploaded as a file. */
export async function listOutcome(
  { uploadFile }: JobContext,
  outcome: Outcome,
  conflicts: readonly string[],
): Promise<Listed> {
  const { messageCount, firstText, files, gitChanges, remarks } = outcome;
  const sentence = ({ lead, names }: Note, limit: number): string => {
    const more = names.length > limit ? ` and ${names.length - limit} more` : "";
    return `${lead}${names.length > 0 ? ": " : ""}${names.slice(0, limit).join(", ")}${more}.`;
  };
  const linesFor = (limit: number): string[] => [...remarks.map((note) => sentence(note, limit)), ...outcome.notes];
  const [notes, all] = [linesFor(NAMES_LISTED), linesFor(Infinity)];
  const lines = [
    ...conflicts.map((path) => `conflict ${path}`),
    ...files.map(({ path, how }) => `${how} ${path}`),
    ...gitChanges,
    ...all,
  ];
  const isComplete =
    files.length + conflicts.length <= FILES_LISTED &&
    notes.length <= NOTES_LISTED &&
    lines.join("\n").length <= LENGTH_SHOWN &&
    lines.every((line) => line.length < 280) &&
    notes.join() === all.join();
  return {
    messageCount,
    firstText,
    files: files.slice(0, FILES_LISTED),
    fileCount: files.length,
    gitChanges: [...gitChanges],
    notes,
    upload: isComplete ? null : await uploadFile("files.txt", `${lines.join("\n")}\n`),
  };
}
