/** Problems of the whole bot, which `/status` and the CLI report. Each names its fix if there is one. */
import { GatewayCloseCodes } from "discord-api-types/v10";

const FINAL_CLOSES: Readonly<Record<number, string>> = {
  [GatewayCloseCodes.AuthenticationFailed]:
    "it refused the bot token. Set a new DISCORD_BOT_TOKEN, and restart tiller.",
  [GatewayCloseCodes.InvalidShard]:
    "it expects shards, which pi-tiller does not use. Use a bot that is in fewer servers.",
  [GatewayCloseCodes.ShardingRequired]:
    "the bot is in too many servers for one connection. Use a bot that is in fewer.",
  [GatewayCloseCodes.InvalidAPIVersion]: "it no longer speaks this version of its API. Update pi-tiller.",
  [GatewayCloseCodes.InvalidIntents]: "it does not know the intents that the bot asked for. Update pi-tiller.",
  [GatewayCloseCodes.DisallowedIntents]:
    "the bot may not have the intents that it asked for. Check the Bot page of the developer portal, and restart tiller.",
};

/** Why plain messages do not all arrive. */
export const gatewayWarnings = {
  off: "Plain messages are off, because TILLER_GATEWAY is off. Commands do everything, and need a public URL for /interactions.",
  noContentIntent:
    "The bot can read only commands, DMs and messages that mention it: turn on the Message Content intent on the Bot page of Discord's developer portal, and restart tiller.",
  twin: "Another installation of pi-tiller uses this bot's token, so messages can run twice. Stop one of them, or give each a bot of its own. A second machine joins with `/machine pair`.",
  notConnected:
    "The bot cannot connect to Discord's Gateway, so plain messages do not arrive. Check the network, and any proxy or firewall. It keeps trying, and fetches them afterwards.",
  budgetSpent:
    "The bot has connected to Discord too often today, and is pausing so that Discord does not reset its token. Plain messages are fetched afterwards.",
  closed: (code: number): string =>
    `Discord closed the Gateway for good (${code}), so plain messages do not arrive: ${FINAL_CLOSES[code] ?? "update pi-tiller."}`,
};

/** Why posts are not reaching Discord. */
export const outboxWarnings = {
  badToken: "Discord refuses the bot token, so pi's answers are held: set a new DISCORD_BOT_TOKEN.",
  rateLimited: "Discord is limiting the bot. Posts go on when that ends.",
  failing: "Discord is not answering. Posts are being repeated.",
} as const;

export type OutboxProblem = keyof typeof outboxWarnings;
