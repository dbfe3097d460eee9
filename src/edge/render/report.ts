/** What a job did: a line for its receipt, and for some a post. */
import type { FileChange, JobResult, JobFile } from "../../protocol/jobs.ts";
import { describeSize, tail } from "../../protocol/text.ts";
import type { Body } from "./body.ts";
import { blockQuote, counted, inlineCode, money, plainLine, tokenCount } from "./plain.ts";

export interface ReportPost {
  readonly body: Body;
  readonly file?: { readonly name: string; readonly instead: string };
}

export function describeReport(report: JobResult): string {
  switch (report.kind) {
    case "model":
      return `This thread uses ${plainLine(report.model, 100)}, with thinking ${plainLine(report.thinking, 20)}`;
    case "cap":
      return `${report.cap > 0 ? `The cap is ${money(report.cap)}` : "There is no cap"}. This thread has spent ${money(report.spent)}`;
    case "compacted":
      return `Compacted from ${tokenCount(report.tokens)}`;
    case "committed": {
      const left =
        report.left > 0 ? `. Left alone: ${counted(report.left, "file")} with changes from outside this thread` : "";
      return `Committed ${counted(report.files, "file")} as ${inlineCode(report.commit, 40)}${left}`;
    }
    case "pushed":
      return `Pushed ${inlineCode(report.branch, 100)} to ${inlineCode(report.remote, 100)}`;
    case "merged":
      return `Merged into ${inlineCode(report.base, 100)}`;
    case "conflict":
      return `Not merged yet: pi is resolving conflicts with ${inlineCode(report.base, 100)}. Check its work with /diff, and merge again`;
    case "opened":
      return `Opened, with ${counted(report.messages, "earlier message")}`;
    case "exported":
    case "diff":
    case "forked":
      return "Done";
  }
}

export function renderReport(report: JobResult): ReportPost | null {
  switch (report.kind) {
    case "exported":
      return withFile({ content: "The session so far. Open the file in a browser.", tone: "normal" }, report.upload);
    case "diff":
      return withFile(renderDiff(report), report.upload);
    case "opened":
      if (report.lastAnswer === "") return null;
      return { body: { content: `pi last said:\n${blockQuote(report.lastAnswer, 1_200)}`, tone: "quiet" } };
    default:
      return null;
  }
}

function withFile(body: Body, upload: JobFile | null): ReportPost {
  if (!upload) return { body };
  const instead = `${body.content}\n-# The file (${describeSize(upload.size)}) could not be uploaded. It is at ${inlineCode(upload.path, 250)}.`;
  return upload.pieces > 0 ? { body, file: { name: upload.name, instead } } : { body: { ...body, content: instead } };
}

function renderDiff({ branch, base, files, total, offers }: Extract<JobResult, { kind: "diff" }>): Body {
  const where = inlineCode(branch, 60) + (base === null ? "" : `, against ${inlineCode(base, 60)}`);
  const size =
    total.files === 0
      ? "**No changes**"
      : `**${counted(total.files, "file")} changed** +${total.added} −${total.removed}`;
  const lines = [
    size,
    `-# on ${where}`,
    ...files.map(changeLine),
    ...(total.files > files.length ? [`-# and ${total.files - files.length} more`] : []),
    ...(total.others > 0 ? ["-# † has changes from outside this thread, so Commit leaves it alone"] : []),
  ];
  return { content: lines.join("\n"), buttons: offers.map((action) => ({ action, target: "" })), tone: "normal" };
}

/** The end of a path says most, and a phone has little room. */
function changeLine({ path, how, lines, hasOutsideChanges }: FileChange): string {
  const size = lines ? [lines[0] > 0 && `+${lines[0]}`, lines[1] > 0 && `−${lines[1]}`] : ["binary"];
  const name = inlineCode(path.length > 45 ? `…${tail(path, 44)}` : path, 45);
  return [name, how !== "changed" && how, ...size, hasOutsideChanges && "†"].filter(Boolean).join(" ");
}
