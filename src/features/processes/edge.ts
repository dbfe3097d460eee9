/** `/ps` lists the thread's background processes. Its buttons replace the list with a current one. */
import { ButtonStyle } from "discord-api-types/v10";
import type { Env } from "../../edge/discord/env.ts";
import { type Command, defineEdgeFeature } from "../../edge/discord/feature.ts";
import type { Interaction } from "../../edge/discord/interactions/interaction.ts";
import { queryMachine } from "../../edge/discord/interactions/send.ts";
import {
  CONTENT_LIMIT,
  defineButtons,
  type InteractionResponse,
  type MessageBody,
  messageResponse,
  normalMessage,
  privateMessage,
} from "../../edge/discord/render/body.ts";
import { escapeFences, escapeLine, formatDuration, inlineCode, pluralize } from "../../edge/discord/render/format.ts";
import { refusals } from "../../edge/discord/render/problems.ts";
import { clip } from "../../protocol/text.ts";
import { contract, type ProcessList, queries, type ThreadProcess } from "./contract.ts";

const buttons = defineButtons({
  "stop-process": ["Stop", ButtonStyle.Danger],
  "list-processes": ["Refresh", ButtonStyle.Secondary],
});

const PORTS_SHOWN = 4;
const OUTPUT_LINES = 5;
const OUTPUT_LINE_LIMIT = 120;
/** The length of a code block's fences, with their line breaks. */
const FENCES = 9;

/** The processes share one message, so each shows less the more there are. `note` says what became of the process whose Stop button was pressed. */
export function renderProcesses({ processes: listed, total }: ProcessList, note?: string): MessageBody {
  const lead = note === undefined ? "" : `${note}\n`;
  if (listed.length === 0) return privateMessage(`${lead}No background processes are running in this thread.`);
  const cut = total > listed.length ? `, the oldest ${listed.length} shown` : "";
  const title = `${lead}**${pluralize(total, "background process", "background processes")}**${cut}`;
  const room = Math.floor((CONTENT_LIMIT - title.length) / listed.length);
  const numberOf = (index: number): string => (listed.length > 1 ? String(index + 1) : "");
  const stopButtons = listed.map(({ id }, index) =>
    buttons["stop-process"](id, { label: `Stop ${numberOf(index)}`.trim() }),
  );
  return {
    ...privateMessage(title + listed.map((each, index) => entry(each, numberOf(index), room)).join("")),
    buttons: [...stopButtons, buttons["list-processes"]("")],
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

/** A failure is a message of its own, so that the list keeps its buttons for another try. */
function failure(what: string, cause: string): InteractionResponse {
  return messageResponse(privateMessage(`⚠ ${what}: ${escapeLine(cause, 400)}`));
}

async function list(interaction: Interaction, env: Env): Promise<InteractionResponse> {
  if (!interaction.inThread) return messageResponse(refusals.notAThread);
  const outcome = await queryMachine(interaction, env, queries.processes, {});
  if (outcome.kind === "failed") return failure("Could not list the processes", outcome.cause);
  return { kind: interaction.kind === "button" ? "update" : "message", body: renderProcesses(outcome.result) };
}

const ps: Command = {
  definition: { name: "ps", description: "List this thread's background processes, and stop one" },
  deferral: "private",
  run: list,
};

export const processes = defineEdgeFeature(contract, {
  commands: [ps],
  buttons,
  onButton: {
    "list-processes": { deferral: "update", run: list },
    "stop-process": {
      deferral: "update",
      async run(interaction, env) {
        const outcome = await queryMachine(interaction, env, queries["stop-process"], {
          processId: interaction.target,
        });
        if (outcome.kind === "failed") return failure("The process may still be running", outcome.cause);
        // The second press of a double press replaces this response, so the text must be true for both.
        return { kind: "update", body: renderProcesses(outcome.result, "✓ The process has ended.") };
      },
    },
  },
  events: {
    "background-failure"(thread, { command, exitCode, output }) {
      const recent = lastLines(output, 800);
      const lines = [
        `**A background command failed.** ${inlineCode(command.trim() || "?", 200)} ended with exit code ${exitCode}.`,
        recent && `\`\`\`\n${recent}\n\`\`\``,
        "-# pi learns of it with its next message.",
      ];
      thread.post(normalMessage(lines.filter(Boolean).join("\n")));
    },
  },
});
