import type { FileChange, JobResult } from "../../../protocol/jobs.ts";
import { clip, tail } from "../../../protocol/text.ts";
import { type Command, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import { type ButtonAction, CONTENT_LIMIT, type MessageBody } from "../render/body.ts";
import { escapeLine, inlineCode, pluralize } from "../render/format.ts";
import { type JobRenderer, postWithFile } from "../render/job-result.ts";

export const command: Command = {
  definition: { name: "diff", description: "Show what changed, and commit, push or merge it" },
  deferral: messageDeferral,
  run: (interaction, env) => sendJob(interaction, env, "/diff", { kind: "diff" }),
};

export const renderer: JobRenderer<"diff"> = {
  status: () => "Done",
  post: (result) => postWithFile(renderSummary(result), result.upload),
};

function renderSummary({ branch, base, files, total, offers, isMerging, notes = [] }: JobResult<"diff">): MessageBody {
  const where = inlineCode(branch, 60) + (base === null ? "" : `, against ${inlineCode(base, 60)}`);
  const size =
    total.files === 0
      ? "**No changes**"
      : `**${pluralize(total.files, "file")} changed** +${total.added} −${total.removed}`;
  const lines = [
    size,
    `-# on ${where}`,
    ...files.map(renderFileLine),
    ...(total.files > files.length ? [`-# and ${total.files - files.length} more`] : []),
    ...(total.others > 0 ? ["-# † has changes from outside this thread, so Commit leaves it alone"] : []),
    ...notes.map((note) => `-# ⚠ ${escapeLine(note, 200)}`),
  ];
  const actions: ButtonAction[] = isMerging ? [...offers, "abort-merge"] : offers;
  return {
    content: clip(lines.join("\n"), CONTENT_LIMIT - 400),
    buttons: actions.map((action) => ({ action, target: "" })),
    tone: "normal",
  };
}

/** A phone has little room, so a long path loses its start, which says less than its end. */
function renderFileLine({ path, from, how, lines, hasOutsideChanges }: FileChange): string {
  const size = lines ? [lines[0] > 0 && `+${lines[0]}`, lines[1] > 0 && `−${lines[1]}`] : ["binary"];
  const name = (full: string): string => inlineCode(full.length > 45 ? `…${tail(full, 44)}` : full, 45);
  return [
    name(path),
    from !== undefined && `renamed from ${name(from)}`,
    how !== "changed" && how,
    ...size,
    hasOutsideChanges && "†",
  ]
    .filter(Boolean)
    .join(" ");
}
