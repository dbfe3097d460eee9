/** `/sh`, `/btw` and `/file`. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { type Command, defineEdgeFeature, messageDeferral } from "../../edge/discord/feature.ts";
import { textOption } from "../../edge/discord/interactions/interaction.ts";
import { autocompleteFromMachine, sendJob } from "../../edge/discord/interactions/send.ts";
import { postWithFile } from "../../edge/discord/render/answer.ts";
import { normalMessage, quietMessage } from "../../edge/discord/render/body.ts";
import { codeBlock, formatPath } from "../../edge/discord/render/format.ts";
import { fitMarkdown } from "../../edge/discord/render/markdown.ts";
import { PROMPT_LIMIT } from "../../protocol/fields.ts";
import { describeSize } from "../../protocol/text.ts";
import { contract, jobs, queries } from "./contract.ts";

const sh: Command = {
  definition: {
    name: "sh",
    description: "Run a shell command in this thread's folder, with no model call",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "command",
        description: "pi sees it and its output afterwards",
        required: true,
        max_length: PROMPT_LIMIT,
      },
    ],
  },
  deferral: messageDeferral,
  run(interaction, env) {
    const typed = textOption(interaction, "command");
    return sendJob(interaction, env, `/sh ${typed}`, jobs.sh, { command: typed });
  },
};

const btw: Command = {
  definition: {
    name: "btw",
    description: "Ask a side question, without steering pi or adding to its history",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "question",
        description: "It is answered from the conversation, with no tools",
        required: true,
        max_length: PROMPT_LIMIT,
      },
    ],
  },
  deferral: messageDeferral,
  run(interaction, env) {
    const question = textOption(interaction, "question");
    return sendJob(interaction, env, `/btw ${question}`, jobs.btw, { question });
  },
};

const file: Command = {
  definition: {
    name: "file",
    description: "Show or upload a file of this thread's folder",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "path",
        description: "Type any part of its path",
        required: true,
        autocomplete: true,
      },
    ],
  },
  deferral: messageDeferral,
  autocomplete: (interaction, env) => autocompleteFromMachine(interaction, env, queries.files),
  run(interaction, env) {
    const path = textOption(interaction, "path");
    return sendJob(interaction, env, `/file ${path}`, jobs.file, { path });
  },
};

export const sideTasks = defineEdgeFeature(contract, {
  commands: [sh, btw, file],
  jobs: {
    sh: {
      status: ({ exitCode, output }) =>
        exitCode === null
          ? "⚠ Stopped"
          : `${exitCode === 0 ? "" : "✕ "}Exit code ${exitCode}${output.trim() === "" ? ", with no output" : ""}`,
      post: ({ output, upload }) =>
        output.trim() === "" ? null : postWithFile(quietMessage(codeBlock(output, "", 1_620)), upload),
    },
    btw: {
      status: () => "Answered aside. pi will not remember this",
      post: ({ answer, upload }) =>
        fitMarkdown(answer, 1_640).map((part, index) => postWithFile(normalMessage(part), index === 0 ? upload : null)),
    },
    file: {
      status: () => "Done",
      post({ path, size, text, upload }) {
        const title = formatPath(path, 60) + (path.endsWith("/") ? "" : ` ${describeSize(size)}`);
        const language = /\.([a-z\d]{1,10})$/i.exec(path)?.[1] ?? "";
        const code = text?.trim() ? `\n${codeBlock(text.trimEnd(), language, upload ? 1_000 : 1_800)}` : "";
        return postWithFile(quietMessage(title + code), upload);
      },
    },
  },
});
