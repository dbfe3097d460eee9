/**
 * Has the edge make each call to Discord, so that the check uses the product's own requests, from the edge's address.
 * For a call that fails, it says what that means and how to fix it.
 */
import { createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import type { EdgeClient } from "../../../cli/edge-client.ts";
import type { DiscordRequest, DiscordResult } from "../../../edge/cli.ts";
import type { GatewayState, LiveRequest } from "../contract.ts";
import { NotConfirmed } from "./assumptions.ts";

/** The limits on posts and edits end within this time. A longer one is reported. */
const LONGEST_PAUSE_MS = 6_000;
const ATTEMPTS = 3;

const resultSchema: v.GenericSchema<unknown, DiscordResult> = v.variant("kind", [
  v.object({ kind: v.literal("ok"), json: v.optional(v.unknown(), null), pauseMs: v.number() }),
  v.object({ kind: v.literal("limited"), pauseMs: v.number(), isGlobal: v.boolean() }),
  v.object({ kind: v.literal("unsure"), cause: v.exactOptional(v.string()) }),
  v.object({ kind: v.literal("bad-token") }),
  v.object({ kind: v.literal("refused"), status: v.number(), code: v.number(), message: v.string() }),
]);
const gatewaySchema = v.object({
  isOn: v.boolean(),
  warning: v.nullable(v.string()),
  echoedNonce: v.nullable(v.string()),
});

export class Relay {
  readonly #edge: EdgeClient;
  readonly #botToken: string;
  readonly #channelId: string;

  /** `channelId` is the channel that the user named. Every other one is the scratch thread. */
  constructor(edge: EdgeClient, botToken: string, channelId: string) {
    this.#edge = edge;
    this.#botToken = botToken;
    this.#channelId = channelId;
  }

  gateway(): Promise<GatewayState> {
    return this.#send({ op: "gateway" }, gatewaySchema);
  }

  async close(threadId: string): Promise<void> {
    await this.#send({ op: "close", threadId }, v.object({}));
  }

  /** Returns Discord's response, and throws unless the call succeeded and the response fits `schema`. */
  async call<S extends v.GenericSchema>(request: DiscordRequest, schema: S): Promise<v.InferOutput<S>> {
    const result = await this.#attempt(request);
    if (result.kind !== "ok") throw this.#failure(request, result);
    const parsed = v.safeParse(schema, result.json);
    if (parsed.success) return parsed.output;
    // Only the field is named, because its value may be private.
    const field = v.getDotPath(parsed.issues[0]) ?? "body";
    throw new NotConfirmed(`Discord's response to the "${request.kind}" call has an unexpected ${field}.`);
  }

  /** Throws unless Discord refuses the call with that error code. */
  async expectRefusal(request: DiscordRequest, code: number): Promise<void> {
    const result = await this.#attempt(request);
    if (result.kind === "ok")
      throw new NotConfirmed(`Discord accepted a call that it should refuse with code ${code}.`);
    if (result.kind !== "refused") throw this.#failure(request, result);
    if (result.code !== code) throw new NotConfirmed(`Discord refused with code ${result.code}, and not ${code}.`);
  }

  #failure(request: DiscordRequest, result: Exclude<DiscordResult, { kind: "ok" }>): NotConfirmed {
    const isInThread = "channelId" in request && request.channelId !== this.#channelId;
    return new NotConfirmed(describeFailure(request, result, isInThread));
  }

  /** Waits out a short rate limit. A call with no answer is repeated too, unless that could create a second thread. */
  async #attempt(request: DiscordRequest): Promise<DiscordResult> {
    for (let attempt = 1; ; attempt++) {
      const result = await this.#send({ op: "call", request }, resultSchema);
      const isShortPause = "pauseMs" in result && result.pauseMs <= LONGEST_PAUSE_MS;
      if (isShortPause) await sleep(result.pauseMs);
      const isRepeatable =
        result.kind === "limited" ? isShortPause : result.kind === "unsure" && !request.kind.startsWith("start-");
      if (!isRepeatable || attempt === ATTEMPTS) return result;
    }
  }

  #send<S extends v.GenericSchema>(request: LiveRequest, schema: S): Promise<v.InferOutput<S>> {
    const signature = createHmac("sha256", this.#botToken).update(JSON.stringify(request)).digest("hex");
    return this.#edge.call("/live-check", schema, request, { "x-hub-signature-256": `sha256=${signature}` });
  }
}

/** The permission that each call needs, by its name in Discord's settings. */
function permissionFor(request: DiscordRequest, isInThread: boolean): string {
  switch (request.kind) {
    case "create":
      if (request.file) return "Attach Files";
      if (request.body.replyTo) return "Read Message History";
      return isInThread ? "Send Messages in Threads" : "Send Messages";
    case "start-post":
      return "Create Posts";
    case "start-thread":
      return "Create Public Threads";
    case "rename-thread":
      return "Manage Threads";
    case "react":
      return "Add Reactions";
    case "message":
    case "list-messages":
      return "Read Message History";
    default:
      return "View Channels";
  }
}

function describeFailure(
  request: DiscordRequest,
  result: Exclude<DiscordResult, { kind: "ok" }>,
  isInThread: boolean,
): string {
  switch (result.kind) {
    case "bad-token":
      return "Discord refuses the edge's bot token: set a new DISCORD_BOT_TOKEN.";
    case "unsure":
      return `Discord did not answer the edge's "${request.kind}" call, or answered with a server error${result.cause ? ` (${result.cause})` : ""}: try again.`;
    case "limited": {
      const wait = `Discord is limiting the edge for ${Math.ceil(result.pauseMs / 1000)} s`;
      return result.isGlobal
        ? `${wait}. On Cloudflare the address is shared, and may be banned: set DISCORD_API_URL to a proxy.`
        : `${wait}: try again after that.`;
    }
    case "refused": {
      const refusal = `Discord refused the "${request.kind}" call with ${result.status}, code ${result.code}: ${result.message}.`;
      if (request.kind === "channel" && result.status === 404) return `${refusal} Check the channel's id.`;
      return result.status === 403 && "channelId" in request
        ? `${refusal} Give the bot "${permissionFor(request, isInThread)}" in that channel.`
        : refusal;
    }
  }
}
