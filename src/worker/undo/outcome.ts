/** Says what a restoration changes, and names all that it leaves. The same words serve its plan and its result. */
import type { ConflictPolicy } from "../../protocol/jobs.ts";
import { differingKeys, fullNameOf } from "../git/git-state.ts";
import { displayPath } from "../git/quoted-paths.ts";
import { tryGit } from "../git/run.ts";
import type { EditedFolder } from "../session/change-tracker.ts";
import type { UndoPlan } from "./plan.ts";
import type { Note, Outcome } from "./turn-log.ts";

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
