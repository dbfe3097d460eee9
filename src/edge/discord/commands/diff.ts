import type { FileChange, JobResult } from "../../../protocol/jobs.ts";
import { tail } from "../../../protocol/text.ts";
import { type Command, messageDeferral } from "../interactions/handler.ts";
import { sendJob } from "../interactions/send.ts";
import type { MessageBody } from "../render/body.ts";
import { inlineCode, pluralize } from "../render/format.ts";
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

function renderSummary({ branch, base, files, total, offers }: JobResult<"diff">): MessageBody {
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
  ];
  return { content: lines.join("\n"), buttons: offers.map((action) => ({ action, target: "" })), tone: "normal" };
}

/** A phone has little room, so a long path loses its start, which says less than its end. */
function renderFileLine({ path, how, lines, hasOutsideChanges }: FileChange): string {
  const size = lines ? [lines[0] > 0 && `+${lines[0]}`, lines[1] > 0 && `−${lines[1]}`] : ["binary"];
  const name = inlineCode(path.length > 45 ? `…${tail(path, 44)}` : path, 45);
  return [name, how !== "changed" && how, ...size, hasOutsideChanges && "†"].filter(Boolean).join(" ");
}
