/** The Discord application that the bot token belongs to. */
import * as v from "valibot";
import { type EdgeSettings, SetupError } from "../../protocol/settings.ts";
import type { DiscordRequest } from "./requests.ts";
import { callDiscord } from "./rest.ts";

export interface Application {
  readonly id: string;
  readonly name: string;
  readonly publicKey: string;
  readonly ownerId: string | null;
  /** The bot's user. For an old application it differs from `id`. */
  readonly botId: string;
  readonly hasContentIntent: boolean;
}

/** Discord is down or busy, which no setting mends. */
export class DiscordAway extends SetupError {}

/** One for verified applications, one for small ones. */
const CONTENT_INTENT_FLAGS = (1 << 18) | (1 << 19);

const applicationSchema = v.object({
  id: v.string(),
  name: v.string(),
  verify_key: v.string(),
  flags: v.optional(v.number(), 0),
  bot: v.nullish(v.object({ id: v.string() })),
  owner: v.nullish(v.object({ id: v.string() })),
  team: v.nullish(v.object({ owner_user_id: v.string() })),
});

export async function lookUpApplication(settings: EdgeSettings): Promise<Application> {
  const found = v.safeParse(applicationSchema, await ask(settings, { kind: "application" }));
  if (!found.success) throw new SetupError(`${settings.DISCORD_API_URL} is not Discord's API: check DISCORD_API_URL.`);
  const { id, name, verify_key: publicKey, owner, team, bot, flags } = found.output;
  const given = { DISCORD_APPLICATION_ID: id, DISCORD_PUBLIC_KEY: publicKey } as const;
  for (const key of ["DISCORD_APPLICATION_ID", "DISCORD_PUBLIC_KEY"] as const) {
    if (settings[key] && settings[key].toLowerCase() !== given[key]) {
      throw new SetupError(`${key} is not that of the token's application: unset it, and it is looked up.`);
    }
  }
  return {
    id,
    name,
    publicKey,
    ownerId: team?.owner_user_id ?? owner?.id ?? null,
    botId: bot?.id ?? id,
    hasContentIntent: (flags & CONTENT_INTENT_FLAGS) !== 0,
  };
}

export async function registerCommands(settings: EdgeSettings, id: string, commands: readonly object[]): Promise<void> {
  await ask(settings, { kind: "register", applicationId: id, commands });
}

async function ask(settings: EdgeSettings, request: DiscordRequest): Promise<unknown> {
  const result = await callDiscord(settings, request);
  switch (result.kind) {
    case "ok":
      return result.json;
    case "bad-token":
      throw new SetupError(
        "Discord refused DISCORD_BOT_TOKEN: reset the token on the Bot page of Discord's developer portal, and use the new one.",
      );
    case "refused":
      throw new SetupError(`${settings.DISCORD_API_URL} answered "${result.message}": check DISCORD_API_URL.`);
    case "limited":
      throw new DiscordAway(`Discord is limiting this bot: try again in ${Math.ceil(result.pauseMs / 1000)} s.`);
    case "unsure":
      throw new DiscordAway(`${settings.DISCORD_API_URL} did not answer: check the network and DISCORD_API_URL.`);
  }
}
