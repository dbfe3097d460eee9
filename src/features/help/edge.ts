/** `/help`, which fits one screen of a phone. */
import { defineEdgeFeature } from "../../edge/discord/feature.ts";
import { messageResponse, privateMessage } from "../../edge/discord/render/body.ts";
import { NO_CONTRACT } from "../../protocol/contract.ts";

const HELP = `**Start a task**
Mention the bot, or use \`/pi\`. Paste a link to start from an issue or a pull request. \`plan:True\` gets a plan first.
**Steer it**
Write in its thread at any time. \`/queue\` waits for the run's end, \`/stop\` stops it, and \`/undo\` takes a turn back.
**See what it did**
Press Review or Steps, or use \`/diff\`. \`/preview\` opens the running app, \`/file\` a file, and \`/sh\` runs a command.
**Land it**
Under \`/diff\`: Commit, Open PR, Merge. Keep it green lets pi fix a pull request's checks.
**Find your way**
\`/threads\` lists what needs you, and searches. \`/status\` shows this thread, \`/model\` changes its model, and \`/move\` its machine.
**Set it up**
\`/project settings\` sets the check, \`/project pin\` a channel's project, and \`/schedule\` a task for later.`;

export const help = defineEdgeFeature(NO_CONTRACT, {
  commands: [
    {
      definition: { name: "help", description: "What you can do with pi here" },
      deferral: "private",
      run: async () => messageResponse(privateMessage(HELP)),
    },
  ],
});
