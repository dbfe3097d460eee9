/** What the live check needs from the user. At a terminal, it asks for what is missing. */
import { isCancel, password, text } from "@clack/prompts";
import { edgeSettingsSchema, parseSettings, SetupError } from "../../protocol/settings.ts";
import { parseChannelId } from "../channel-id.ts";
import type { Settings } from "../settings.ts";

const DEFAULT_SECONDS = "90";
const MOST_SECONDS = 3_600;

const NO_CHANNEL =
  "Name a channel for the scratch thread, with --channel and its id or link. In Discord, right-click it and choose Copy Link.";
const NO_TOKEN =
  "The live check posts as the bot, so it needs the bot token: run `tiller setup`, or set DISCORD_BOT_TOKEN for this command.";

export function parseTimeoutMs(seconds: string = DEFAULT_SECONDS): number {
  if (!/^\d+$/.test(seconds) || Number(seconds) < 1 || Number(seconds) > MOST_SECONDS)
    throw new SetupError(
      `--timeout must be a number of seconds from 1 to ${MOST_SECONDS}, such as ${DEFAULT_SECONDS}.`,
    );
  return Number(seconds) * 1000;
}

export async function channelIdOf(given: string | undefined): Promise<string> {
  return parseChannelId(
    given ?? (await ask(text, "Paste the link or id of a channel for the scratch thread")),
    NO_CHANNEL,
  );
}

/** A worker of a deployed edge need not keep the token. One that is pasted here is not saved. */
export async function botTokenOf(settings: Settings): Promise<string> {
  const given = settings.DISCORD_BOT_TOKEN ?? (await ask(password, "Paste the bot token, which is not saved"));
  const { DISCORD_BOT_TOKEN: token } = parseSettings(edgeSettingsSchema, { DISCORD_BOT_TOKEN: given }, () => "That");
  if (!token) throw new SetupError(NO_TOKEN);
  return token;
}

async function ask(prompt: typeof text | typeof password, message: string): Promise<string> {
  if (!process.stdin.isTTY) return "";
  const answer = await prompt({ message, output: process.stderr });
  if (isCancel(answer)) throw new SetupError("Nothing was checked.");
  return answer ?? "";
}
