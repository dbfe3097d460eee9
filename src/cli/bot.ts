/** Reads and changes the bot's settings through Discord's REST API. Each error message gives the cause and the fix. */
import { DiscordAPIError, type InternalRequest, RateLimitError, RequestMethod, REST } from "@discordjs/rest";
import { RESTJSONErrorCodes, Routes } from "discord-api-types/v10";
import * as v from "valibot";
import { hasProxy } from "../host/proxy.ts";
import { BAD_TOKEN, DiscordUnavailable, type FoundApplication, parseApplication } from "../protocol/application.ts";
import { type EdgeSettings, SetupError } from "../protocol/settings.ts";
import { describeNetworkError } from "../protocol/text.ts";

export const NO_TOKEN = "There is no bot token yet: run `tiller setup`.";

const MAX_RATE_LIMIT_WAIT_MS = 10_000;
const GONE_CODES: readonly unknown[] = [RESTJSONErrorCodes.UnknownChannel, RESTJSONErrorCodes.UnknownMessage];

const serversSchema = v.array(v.object({ name: v.string(), permissions: v.pipe(v.string(), v.digits()) }));
export type Server = v.InferOutput<typeof serversSchema>[number];

export class InvalidTokenError extends SetupError {}

/** Discord received the request and rejected it. The message quotes Discord's reason. */
export class DiscordRejectedError extends SetupError {}

/** The channel or the message does not exist. */
export class DiscordGoneError extends DiscordRejectedError {}

export class Bot {
  /** How far this machine's clock was ahead of Discord's in the latest response, accurate to about a second. */
  clockAheadMs: number | null = null;
  readonly #settings: EdgeSettings;
  readonly #rest: REST;

  constructor(settings: EdgeSettings) {
    if (!settings.DISCORD_BOT_TOKEN) throw new SetupError(NO_TOKEN);
    this.#settings = settings;
    this.#rest = new REST({
      retries: 2,
      timeout: 15_000,
      api: settings.DISCORD_API_URL,
      rejectOnRateLimit: ({ retryAfter }) => retryAfter > MAX_RATE_LIMIT_WAIT_MS,
    }).setToken(settings.DISCORD_BOT_TOKEN);
  }

  async application(): Promise<FoundApplication> {
    return parseApplication(await this.#call(RequestMethod.Get, Routes.currentApplication()), this.#settings);
  }

  async updateApplication(
    changes: { flags: number } | { interactions_endpoint_url: string | null },
  ): Promise<FoundApplication> {
    return parseApplication(
      await this.#call(RequestMethod.Patch, Routes.currentApplication(), changes),
      this.#settings,
    );
  }

  async servers(): Promise<Server[]> {
    return v.parse(serversSchema, await this.#call(RequestMethod.Get, Routes.userGuilds()));
  }

  async commands(applicationId: string): Promise<unknown[]> {
    return v.parse(
      v.array(v.unknown()),
      await this.#call(RequestMethod.Get, Routes.applicationCommands(applicationId)),
    );
  }

  async registerCommands(applicationId: string, commands: readonly object[]): Promise<void> {
    await this.#call(RequestMethod.Put, Routes.applicationCommands(applicationId), commands);
  }

  async deleteMessage(channelId: string, messageId: string): Promise<void> {
    await this.#call(RequestMethod.Delete, Routes.channelMessage(channelId, messageId));
  }

  /** It needs "Manage Threads", which the bot does not ask for. */
  async deleteThread(threadId: string): Promise<void> {
    await this.#call(RequestMethod.Delete, Routes.channel(threadId));
  }

  /** A thread's creator may archive it with no further permission. */
  async archiveThread(threadId: string): Promise<void> {
    await this.#call(RequestMethod.Patch, Routes.channel(threadId), { archived: true });
  }

  async #call(method: RequestMethod, fullRoute: InternalRequest["fullRoute"], body?: object): Promise<unknown> {
    const api = this.#settings.DISCORD_API_URL;
    try {
      const response = await this.#rest.queueRequest({ method, fullRoute, body });
      this.clockAheadMs = clockAhead(response.headers.get("date"));
      return await response.json().catch(() => null);
    } catch (error) {
      if (error instanceof RateLimitError)
        throw new DiscordUnavailable(
          `Discord is limiting this bot: try again in ${Math.ceil(error.retryAfter / 1000)} s.`,
        );
      if (!(error instanceof DiscordAPIError))
        throw new DiscordUnavailable(
          `${api} did not answer (${describeNetworkError(error)}): check the network${hasProxy(process.env) ? ", the proxy" : ""} and DISCORD_API_URL.`,
        );
      if (error.status === 401) throw new InvalidTokenError(BAD_TOKEN);
      if (GONE_CODES.includes(error.code)) throw new DiscordGoneError(`Discord answered "${error.message}"`);
      if (error.status === 404) throw new SetupError(`${api} is not Discord's API: check DISCORD_API_URL.`);
      throw new DiscordRejectedError(`Discord answered "${error.message.replaceAll("\n", " ")}"`);
    }
  }
}

export function clockAhead(dateHeader: string | null): number | null {
  return dateHeader === null ? null : Date.now() - Date.parse(dateHeader);
}
