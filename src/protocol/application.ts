/** The Discord application that a bot token belongs to, as the edge and the CLI both look it up. */
// oxlint-disable-next-line no-restricted-imports -- Only the edge and the CLI use this file, and the worker does not.
import { ApplicationFlags } from "discord-api-types/v10";
import * as v from "valibot";
import { type EdgeSettings, SetupError } from "./settings.ts";

export const applicationSchema = v.object({
  id: v.string(),
  name: v.string(),
  publicKey: v.string(),
  ownerId: v.nullable(v.string()),
  /** The id of the bot's user. For an old application it differs from `id`. */
  botId: v.string(),
  hasContentIntent: v.boolean(),
  /** Two random characters that end each nonce of this installation, by which it notices another with the same bot. */
  installTag: v.optional(v.string()),
});
export type Application = v.InferOutput<typeof applicationSchema>;

/** Discord is down or busy, so no change to the settings would help. */
export class DiscordUnavailable extends SetupError {}

export const BAD_TOKEN =
  "Discord refused DISCORD_BOT_TOKEN: reset the token on the Bot page of Discord's developer portal, and use the new one.";

/** Discord grants the Message Content intent to a verified bot. A small bot sets the limited flag for itself. */
const CONTENT_FLAGS = ApplicationFlags.GatewayMessageContent | ApplicationFlags.GatewayMessageContentLimited;

const discordJsonSchema = v.object({
  id: v.pipe(v.string(), v.digits()),
  name: v.string(),
  verify_key: v.string(),
  flags: v.optional(v.number(), 0),
  interactions_endpoint_url: v.nullish(v.string()),
  bot: v.nullish(v.object({ id: v.string() })),
  owner: v.nullish(v.object({ id: v.string(), username: v.string() })),
  team: v.nullish(
    v.object({
      owner_user_id: v.string(),
      members: v.optional(v.array(v.object({ user: v.object({ id: v.string(), username: v.string() }) })), []),
    }),
  ),
});

export interface FoundApplication extends Application {
  readonly ownerName: string | null;
  readonly flags: number;
  /** Where Discord sends interactions. If it is null, they come over the Gateway. */
  readonly endpoint: string | null;
}

export function parseApplication(json: unknown, settings: EdgeSettings): FoundApplication {
  const found = v.safeParse(discordJsonSchema, json);
  if (!found.success) throw new SetupError(`${settings.DISCORD_API_URL} is not Discord's API: check DISCORD_API_URL.`);
  const { id, name, verify_key: publicKey, owner, team, bot, flags } = found.output;
  const given = { DISCORD_APPLICATION_ID: id, DISCORD_PUBLIC_KEY: publicKey } as const;
  for (const key of ["DISCORD_APPLICATION_ID", "DISCORD_PUBLIC_KEY"] as const) {
    if (settings[key] && settings[key].toLowerCase() !== given[key]) {
      throw new SetupError(`${key} is not that of the token's application: unset it, and it is looked up.`);
    }
  }
  const ownerId = team?.owner_user_id ?? owner?.id ?? null;
  const people = [owner, ...(team?.members ?? []).map(({ user }) => user)];
  return {
    id,
    name,
    publicKey,
    ownerId,
    ownerName: people.find((person) => person?.id === ownerId)?.username ?? null,
    botId: bot?.id ?? id,
    flags,
    hasContentIntent: (flags & CONTENT_FLAGS) !== 0,
    endpoint: found.output.interactions_endpoint_url || null,
  };
}

/** The Gateway remembers the latest nonce with this prefix that Discord sends back, so that a check can ask for it. */
export const LIVE_NONCE_PREFIX = "live.";
