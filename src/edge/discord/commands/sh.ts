import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { PROMPT_LIMIT } from "../../../protocol/fields.ts";
import { type Command, messageDeferral } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { sendJob } from "../interactions/send.ts";
import { quietMessage } from "../render/body.ts";
import { codeBlock } from "../render/format.ts";
import { type JobRenderer, postWithFile } from "../render/job-result.ts";

export const command: Command = {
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
    return sendJob(interaction, env, `/sh ${typed}`, { kind: "sh", command: typed });
  },
};

export const renderer: JobRenderer<"sh"> = {
  status: ({ exitCode, output }) =>
    exitCode === null ? "Stopped" : `Exit code ${exitCode}${output.trim() === "" ? ", with no output" : ""}`,
  post: ({ output, upload }) =>
    output.trim() === "" ? null : postWithFile(quietMessage(codeBlock(output, "", 1_620)), upload),
};
