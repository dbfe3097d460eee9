/** `/threads` lists every thread from the Hub's index. Its buttons replace the list with another page. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { head } from "../../../protocol/text.ts";
import { callHub, type Env } from "../env.ts";
import type { Command, InteractionHandler } from "../interactions/handler.ts";
import { type Interaction, textOption } from "../interactions/interaction.ts";
import type { MessageBody } from "../render/body.ts";
import { messageResponse } from "../render/response.ts";
import { renderThreads } from "../render/threads.ts";

/** The search is part of each button's id, which Discord limits to 100 characters. */
const SEARCH_LIMIT = 80;

async function list({ person }: Interaction, env: Env, typed: string, page: number): Promise<MessageBody> {
  const text = head(typed, SEARCH_LIMIT);
  return renderThreads(await callHub(env, (hub) => hub.listThreads({ userId: person.id, text, page })), text);
}

export const command: Command = {
  definition: {
    name: "threads",
    description: "List the threads on all machines, those that need you first",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "search",
        description: "Words of a title, project, branch or machine",
        max_length: SEARCH_LIMIT,
      },
    ],
  },
  deferral: () => "private",
  run: async (interaction, env) => messageResponse(await list(interaction, env, textOption(interaction, "search"), 0)),
};

export const button: InteractionHandler = {
  deferral: () => "update",
  async run(interaction, env) {
    const [, page = 0, search = ""] = /^(\d+)\.(.*)$/s.exec(interaction.target) ?? [];
    return { kind: "update", body: await list(interaction, env, search, Number(page)) };
  },
};
