/** `/threads` lists every thread from the Hub's index. Its buttons replace the list with another page. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { callHub, type Env, settingsOf } from "../../../edge/discord/env.ts";
import { type Command, defineEdgeFeature, type InteractionHandler } from "../../../edge/discord/feature.ts";
import { type Interaction, textOption } from "../../../edge/discord/interactions/interaction.ts";
import { type MessageBody, messageResponse } from "../../../edge/discord/render/body.ts";
import { logError } from "../../../edge/runtime/calls.ts";
import { NO_CONTRACT } from "../../../protocol/contract.ts";
import { head } from "../../../protocol/text.ts";
import { Audiences } from "./audiences.ts";
import { ThreadLists } from "./hub.ts";
import { buttons, renderThreads } from "./list.ts";
import { fetchChannelAccess } from "./permissions.ts";

/** The search is part of each button's id, which Discord limits to 100 characters. */
const SEARCH_LIMIT = 80;

async function list(interaction: Interaction, env: Env, typed: string, page: number): Promise<MessageBody> {
  const text = head(typed, SEARCH_LIMIT);
  const channels = (await fetchChannelAccess(settingsOf(env), interaction).catch(logError)) ?? null;
  const request = { userId: interaction.person.id, channels, text, page };
  return renderThreads(await callHub(env, ThreadLists).list(request), text);
}

const command: Command = {
  definition: {
    name: "threads",
    description: "List the threads on all machines, those that need you first",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "search",
        description: "Words of a conversation, title, project, branch, machine or state",
        max_length: SEARCH_LIMIT,
      },
    ],
  },
  deferral: "private",
  run: async (interaction, env) => messageResponse(await list(interaction, env, textOption(interaction, "search"), 0)),
};

const turnPage: InteractionHandler = {
  deferral: "update",
  async run(interaction, env) {
    const [, page = 0, search = ""] = /^(\d+)\.(.*)$/s.exec(interaction.target) ?? [];
    return { kind: "update", body: await list(interaction, env, search, Number(page)) };
  },
};

export const threads = defineEdgeFeature(NO_CONTRACT, {
  commands: [command],
  buttons,
  onButton: { threads: turnPage },
  hubParts: [ThreadLists, Audiences],
});
