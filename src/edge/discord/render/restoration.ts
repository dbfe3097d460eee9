/** Renders the results of `/undo`, Redo and Revert file. */
import type { JobResult } from "../../../protocol/jobs.ts";
import { clip } from "../../../protocol/text.ts";
import { type Button, CONTENT_LIMIT, normalMessage } from "./body.ts";
import { escapeLine, formatPath, pluralize } from "./format.ts";
import { type JobPost, postWithFile } from "./job-result.ts";

type Restoration = JobResult<"undo">;

const HOW = { restored: "restored", deleted: "deleted", merged: "restored, with later edits kept" } as const;

export function restorationStatus(result: Restoration): string {
  return result.kind === "restored" ? "Done" : "Nothing was changed";
}

/** `title` is like "Undid". `action` is the button that tries again after a conflict. */
export function renderRestoration(result: Restoration, title: string, action: "undo" | "redo" | null): JobPost {
  const more = result.fileCount > result.files.length ? [`-# and ${result.fileCount - result.files.length} more`] : [];
  if (result.kind === "conflict") {
    const lead = `⚠ **Nothing was changed.** ${pluralize(result.fileCount, "file")} had later edits that cannot be kept automatically:`;
    const hint = action
      ? "-# “Keep the edits” leaves these files as they are. “Overwrite” replaces them, and can be taken back."
      : "-# Use `/diff` again, and revert the file there.";
    const buttons: Button[] = action
      ? [
          { action, target: `keep.${result.target}`, label: "Keep the edits" },
          { action, target: `overwrite.${result.target}`, label: "Overwrite" },
        ]
      : [];
    const lines = [lead, ...result.files.map((path) => formatPath(path)), ...more, hint];
    return { body: { ...normalMessage(lines.join("\n")), buttons } };
  }
  const { id, messageCount, firstText, files, fileCount, notes, upload } = result;
  const parts = [
    messageCount > 0 && pluralize(messageCount, "message"),
    (fileCount > 0 || messageCount === 0) && pluralize(fileCount, "file"),
  ];
  const lines = [
    `**${title} ${parts.filter(Boolean).join(" and ")}**`,
    ...(messageCount > 0 ? [`> ${escapeLine(firstText, 100)}`] : []),
    ...files.map(({ path, how }) => `${formatPath(path, 36)} ${HOW[how]}`),
    ...more,
  ];
  const footer = clip(notes.map((note) => `\n-# ${escapeLine(note, 220)}`).join(""), 700);
  const content = clip(lines.join("\n"), CONTENT_LIMIT - 1_050 + (700 - footer.length)) + footer;
  const label = action === "undo" ? "Redo" : "Take this back";
  const buttons: Button[] = id ? [{ action: "redo", target: `ask.${id}`, label }] : [];
  return postWithFile({ ...normalMessage(content), buttons }, upload);
}
