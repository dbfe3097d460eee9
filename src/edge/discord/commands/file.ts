import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { describeSize } from "../../../protocol/text.ts";
import { type Command, messageDeferral } from "../interactions/handler.ts";
import { textOption } from "../interactions/interaction.ts";
import { autocompleteFromMachine, sendJob } from "../interactions/send.ts";
import { quietMessage } from "../render/body.ts";
import { codeBlock, formatPath } from "../render/format.ts";
import { type JobRenderer, postWithFile } from "../render/job-result.ts";

export const command: Command = {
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
  autocomplete: (interaction, env) => autocompleteFromMachine(interaction, env, "files"),
  run(interaction, env) {
    const path = textOption(interaction, "path");
    return sendJob(interaction, env, `/file ${path}`, { kind: "file", path });
  },
};

export const renderer: JobRenderer<"file"> = {
  status: () => "Done",
  post({ path, size, text, upload }) {
    const title = formatPath(path, 60) + (path.endsWith("/") ? "" : ` ${describeSize(size)}`);
    const language = /\.([a-z\d]{1,10})$/i.exec(path)?.[1] ?? "";
    const code = text?.trim() ? `\n${codeBlock(text.trimEnd(), language, upload ? 1_000 : 1_800)}` : "";
    return postWithFile(quietMessage(title + code), upload);
  },
};
