/** `/threads` lists every thread from the Hub's index. Its buttons replace the list with another page. */
import { ApplicationCommandOptionType } from "discord-api-types/v10";
import { callHub, type Env } from "../../../edge/discord/env.ts";
import {
  type Command,
  type Contributions,
  defineEdgeFeature,
  type InteractionHandler,
} from "../../../edge/discord/feature.ts";
import { type Interaction, textOption } from "../../../edge/discord/interactions/interaction.ts";
import { type MessageBody, messageResponse } from "../../../edge/discord/render/body.ts";
import { Machines } from "../../../edge/hub/machines.ts";
import { type HubContext, HubPart } from "../../../edge/hub/part.ts";
import { ThreadIndex } from "../../../edge/hub/thread-index.ts";
import { mergeTables, NO_CONTRACT } from "../../../protocol/contract.ts";
import { head } from "../../../protocol/text.ts";
import { attentionStates } from "./api.ts";
import { buttons, listThreads, renderThreads, type ThreadList, type ThreadSearch } from "./list.ts";

/** The search is part of each button's id, which Discord limits to 100 characters. */
const SEARCH_LIMIT = 80;

class ThreadLists extends HubPart {
  static readonly id = "thread-lists";
  readonly #hub: HubContext;

  constructor(hub: HubContext) {
    super();
    this.#hub = hub;
  }

  list(search: ThreadSearch): ThreadList {
    const { rows, unindexed } = this.#hub.use(ThreadIndex).list();
    return { ...listThreads(rows, this.#hub.use(Machines).list(), search, this.#hub.engine.now), unindexed };
  }
}

async function list(
  { person }: Interaction,
  env: Env,
  features: Contributions,
  typed: string,
  page: number,
): Promise<MessageBody> {
  const text = head(typed, SEARCH_LIMIT);
  const featureStates = Object.fromEntries(mergeTables(attentionStates.valuesIn(features)));
  return renderThreads(await callHub(env, ThreadLists).list({ userId: person.id, text, page, featureStates }), text);
}

const command: Command = {
  definition: {
    name: "threads",
    description: "List the threads on all machines, those that need you first",
    options: [
      {
        type: ApplicationCommandOptionType.String,
        name: "search",
        description: "Words of a title, project, branch, machine or state",
        max_length: SEARCH_LIMIT,
      },
    ],
  },
  deferral: "private",
  run: async (interaction, env, features) =>
    messageResponse(await list(interaction, env, features, textOption(interaction, "search"), 0)),
};

const turnPage: InteractionHandler = {
  deferral: "update",
  async run(interaction, env, features) {
    const [, page = 0, search = ""] = /^(\d+)\.(.*)$/s.exec(interaction.target) ?? [];
    return { kind: "update", body: await list(interaction, env, features, search, Number(page)) };
  },
};

export const threads = defineEdgeFeature(NO_CONTRACT, {
  commands: [command],
  buttons,
  onButton: { threads: turnPage },
  hubParts: [ThreadLists],
});
