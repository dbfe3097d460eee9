/** The response to `/ps`. The processes share one message, so each shows less the more there are. */
import type { QueryResult, ThreadProcess } from "../../../protocol/queries.ts";
import { clip } from "../../../protocol/text.ts";
import { type Button, CONTENT_LIMIT, type MessageBody, privateMessage } from "./body.ts";
import { escapeFences, formatDuration, inlineCode, pluralize } from "./format.ts";

const PORTS_SHOWN = 4;
const OUTPUT_LINES = 5;
const OUTPUT_LINE_LIMIT = 120;
/** The length of a code block's fences, with their line breaks. */
const FENCES = 9;

/** `note` says what became of the process whose Stop button was pressed. */
export function renderProcesses({ processes, total }: QueryResult<"processes">, note?: string): MessageBody {
  const lead = note === undefined ? "" : `${note}\n`;
  if (processes.length === 0) return privateMessage(`${lead}No background processes are running in this thread.`);
  const listed = total > processes.length ? `, the oldest ${processes.length} shown` : "";
  const title = `${lead}**${pluralize(total, "background process", "background processes")}**${listed}`;
  const room = Math.floor((CONTENT_LIMIT - title.length) / processes.length);
  const numberOf = (index: number): string => (processes.length > 1 ? String(index + 1) : "");
  const stopButtons = processes.map(({ id }, index): Button => ({
    action: "stop-process",
    target: id,
    label: `Stop ${numberOf(index)}`.trim(),
  }));
  return {
    ...privateMessage(title + processes.map((each, index) => entry(each, numberOf(index), room)).join("")),
    buttons: [...stopButtons, { action: "list-processes", target: "" }],
  };
}

function entry({ command, ageMs, ports, output }: ThreadProcess, number: string, room: number): string {
  const name = `${number && `**${number}.** `}${inlineCode(command.trim() || "?", Math.floor(room / 3))}`;
  const heading = `\n${name}\n-# ${clip(`up ${formatDuration(ageMs)}${describePorts(ports)}`, 60)}`;
  const recent = lastLines(output, room - heading.length - FENCES);
  return recent === "" ? heading : `${heading}\n\`\`\`\n${recent}\n\`\`\``;
}

function describePorts(ports: readonly number[]): string {
  if (ports.length === 0) return "";
  const more = ports.length > PORTS_SHOWN ? ` and ${ports.length - PORTS_SHOWN} more` : "";
  return ` · ${ports.length === 1 ? "port" : "ports"} ${ports.slice(0, PORTS_SHOWN).join(", ")}${more}`;
}

/** The last lines that fit `limit`. A progress bar redraws itself after a carriage return, which ends a line here. */
function lastLines(output: string, limit: number): string {
  const lines = output
    .split(/[\r\n]+/)
    .map((line) => escapeFences(line.replace(/\p{Cc}/gu, " ").trimEnd()))
    .filter((line) => line !== "")
    .slice(-OUTPUT_LINES)
    .map((line) => clip(line, Math.min(OUTPUT_LINE_LIMIT, limit)));
  while (lines.join("\n").length > limit) lines.shift();
  return lines.join("\n");
}
