/** The calls with which an edge sets itself up. Each failure is thrown as a sentence for the person at the terminal. */
import { type Application, BAD_TOKEN, DiscordUnavailable, parseApplication } from "../../../protocol/application.ts";
import { type EdgeSettings, SetupError } from "../../../protocol/settings.ts";
import { describeCause, type DiscordRequest } from "./requests.ts";
import { callDiscord } from "./rest.ts";

export async function lookUpApplication(settings: EdgeSettings): Promise<Application> {
  return parseApplication(await callOrThrow(settings, { kind: "application" }), settings);
}

export async function registerCommands(settings: EdgeSettings, id: string, commands: readonly object[]): Promise<void> {
  await callOrThrow(settings, { kind: "register", applicationId: id, commands });
}

async function callOrThrow(settings: EdgeSettings, request: DiscordRequest): Promise<unknown> {
  const result = await callDiscord(settings, request);
  switch (result.kind) {
    case "ok":
      return result.json;
    case "bad-token":
      throw new SetupError(BAD_TOKEN);
    case "refused":
      throw new SetupError(`${settings.DISCORD_API_URL} answered "${result.message}": check DISCORD_API_URL.`);
    case "limited":
      throw new DiscordUnavailable(`Discord is limiting this bot: try again in ${Math.ceil(result.pauseMs / 1000)} s.`);
    case "unsure":
      throw new DiscordUnavailable(
        `${settings.DISCORD_API_URL} did not answer${describeCause(result)}: check the network and DISCORD_API_URL.`,
      );
  }
}
