/** Renders the plans and the results of `/undo`, Redo and Revert file. */
import { ButtonStyle } from "discord-api-types/v10";
import { type JobPost, postWithFile } from "../../../edge/discord/render/answer.ts";
import { type Button, CONTENT_LIMIT, defineButtons, normalMessage } from "../../../edge/discord/render/body.ts";
import { escapeLine, fitList, formatPath, pluralize } from "../../../edge/discord/render/format.ts";
import type { ConflictPolicy, Restoration } from "../contract.ts";

export const buttons = defineButtons({
  undo: ["Undo", ButtonStyle.Secondary],
  redo: ["Redo", ButtonStyle.Secondary],
  revert: ["Revert file", ButtonStyle.Danger],
});

type Plan = Extract<Restoration, { kind: "plan" }>;
type Action = "undo" | "redo";

/** This leaves room for the line that says where the attached file is, if Discord refuses it. */
const LIMIT = CONTENT_LIMIT - 350;
const DONE = {
  restored: "restored",
  deleted: "deleted",
  merged: "restored, with later edits kept",
  mode: "permissions restored",
};
const PLANNED = {
  restored: "to restore",
  deleted: "to delete",
  merged: "to restore, with later edits kept",
  mode: "permissions to restore",
};

export function restorationStatus({ kind }: Restoration): string {
  return kind === "restored" ? "Done" : kind === "plan" ? "Nothing was changed yet" : "Nothing was changed";
}

/** `title` is like "Undid". `action` is the button that confirms a plan. */
export function renderRestoration(result: Restoration, title: string, action: Action | null): JobPost {
  if (result.kind === "plan") return renderPlan(result, action ?? "undo");
  if (result.kind === "conflict") {
    const hint = "-# Use `/diff` again, and revert the file there.";
    const content = fitList(
      [conflictLead(result.fileCount)],
      result.files.map((path) => formatPath(path)),
      result.fileCount,
      [hint],
      LIMIT,
    );
    return { body: normalMessage(content) };
  }
  const label = action === "undo" ? "Redo" : "Take this back";
  const redo = result.id ? [buttons.redo(`ask.${result.id}`, { label })] : [];
  const content = describe(result, [`**${title} ${describeExtent(result)}**`], DONE, []);
  return postWithFile({ ...normalMessage(content), buttons: redo }, result.upload);
}

function conflictLead(count: number): string {
  return `⚠ **Nothing was changed.** ${pluralize(count, "file")} had later edits that cannot be kept automatically:`;
}

function renderPlan(plan: Plan, action: Action): JobPost {
  const { conflicts, conflictCount, hasKeptCopies, isOutdated, target, fingerprint } = plan;
  const verb = action === "undo" ? "Undo" : "Redo";
  const button = (policy: ConflictPolicy, label: string): Button =>
    buttons[action](`${policy}.${target}.${fingerprint}`, { label });
  const conflictLines = [
    conflictLead(conflictCount),
    conflicts
      .slice(0, 5)
      .map((path) => formatPath(path))
      .join(", ") + (conflictCount > 5 ? ` and ${conflictCount - 5} more` : ""),
  ];
  const head = [
    ...(conflictCount > 0 ? conflictLines : []),
    `**${verb} ${describeExtent(plan)}${conflictCount > 0 ? " besides" : ""}?**`,
    ...(isOutdated ? ["-# The plan that you confirmed no longer holds. This is the new one."] : []),
  ];
  const extra = hasKeptCopies ? ", deletes the possible copies" : "";
  const hint =
    conflictCount > 0
      ? `-# “Keep the edits” leaves the edited files as they are. “Overwrite” replaces them${extra}, and can be taken back.`
      : "-# Nothing is changed yet. An edit that someone made by hand during the run is among these too. This can be taken back.";
  const choices =
    conflictCount > 0
      ? [button("keep", "Keep the edits"), button("overwrite", "Overwrite")]
      : [button("keep", verb), ...(hasKeptCopies ? [button("overwrite", `${verb}, and delete those too`)] : [])];
  return postWithFile({ ...normalMessage(describe(plan, head, PLANNED, [hint])), buttons: choices }, plan.upload);
}

type Listed = Exclude<Restoration, { kind: "conflict" }>;

function describeExtent({ messageCount, fileCount }: Listed): string {
  const parts = [
    messageCount > 0 && pluralize(messageCount, "message"),
    (fileCount > 0 || messageCount === 0) && pluralize(fileCount, "file"),
  ];
  return parts.filter(Boolean).join(" and ");
}

function describe(result: Listed, head: readonly string[], words: typeof DONE, hints: readonly string[]): string {
  const { firstText, files, fileCount, gitChanges, notes } = result;
  return fitList(
    [...head, ...(firstText === "" ? [] : [`> ${escapeLine(firstText, 100)}`])],
    files.map(({ path, how }) => `${formatPath(path, 36)} ${words[how]}`),
    fileCount,
    [
      ...gitChanges.map((line) => escapeLine(line, 200)),
      ...notes.map((note) => `-# ${escapeLine(note, 320)}`),
      ...hints,
    ],
    LIMIT,
  );
}
