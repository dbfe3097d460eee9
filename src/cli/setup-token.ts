/** Gets a bot token that Discord accepts: from standard input, from the settings, or by prompting at the terminal. */
import { text } from "node:stream/consumers";
import { isCancel, password } from "@clack/prompts";
import type { FoundApplication } from "../protocol/application.ts";
import { edgeSettingsSchema, parseSettings, SetupError } from "../protocol/settings.ts";
import { InvalidTokenError, Bot } from "./bot.ts";
import type { Settings } from "./settings.ts";

const TOKEN_INSTRUCTIONS =
  "At https://discord.com/developers/applications choose New Application, then Bot, then Reset Token, and copy the token.";

export interface SignedIn {
  readonly token: string;
  readonly bot: Bot;
  readonly application: FoundApplication;
}

async function signInWith(settings: Settings, pasted: string): Promise<SignedIn> {
  const { DISCORD_BOT_TOKEN: token } = parseSettings(edgeSettingsSchema, { DISCORD_BOT_TOKEN: pasted }, () => "That");
  if (!token) throw new SetupError(`No token was given. ${TOKEN_INSTRUCTIONS}`);
  if (/^(\d+|[\da-f]{64})$/i.test(token))
    throw new SetupError(`That is the application's id or public key, and not the bot's token. ${TOKEN_INSTRUCTIONS}`);
  const bot = new Bot({ ...settings, DISCORD_BOT_TOKEN: token });
  return { token, bot, application: await bot.application() };
}

export async function signIn(settings: Settings, isOnStdin: boolean): Promise<SignedIn> {
  const canPrompt = process.stdin.isTTY;
  if (isOnStdin && !canPrompt) return signInWith(settings, await text(process.stdin));
  if (settings.DISCORD_BOT_TOKEN && !isOnStdin) {
    try {
      return await signInWith(settings, settings.DISCORD_BOT_TOKEN);
    } catch (error) {
      if (!canPrompt || !(error instanceof InvalidTokenError)) throw error;
      console.log(error.message);
    }
  }
  if (!canPrompt)
    throw new SetupError(
      `There is no terminal to ask in: set DISCORD_BOT_TOKEN, or pipe it to --token-stdin. ${TOKEN_INSTRUCTIONS}`,
    );
  console.log(TOKEN_INSTRUCTIONS);
  for (;;) {
    const pasted = await password({ message: "Paste the bot token" });
    if (isCancel(pasted)) throw new SetupError("Nothing was changed.");
    try {
      return await signInWith(settings, pasted ?? "");
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      console.log(error.message);
    }
  }
}
