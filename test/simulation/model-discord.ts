import { RESTJSONErrorCodes } from "discord-api-types/v10";
import { PAGE_SIZE } from "../../src/edge/discord/api/requests.ts";
import { snowflakeAt } from "../../src/edge/discord/api/message.ts";

const NONCE_LIFE_MS = 2 * 60_000;
const TOKEN_LIFE_MS = 15 * 60_000;

const ok = (json) => ({ kind: "ok", json, pauseMs: 0 });
const refused = (status, code) => ({ kind: "refused", status, code, message: "refused" });

/** A model of the part of Discord's REST API that the edge's cores call. */
export class ModelDiscord {
  messages = [];
  threads = new Set();
  /** The names that threads were given, in order. */
  renames = [];
  /** A channel in which the bot may not post. */
  denied = null;
  /** The Gateway's listing of the channel with this id, or creating a message with this text, always fails with a 500. */
  broken = null;
  #nonces = new Map();
  #replies = new Map();
  #lastId = 0n;

  constructor(clock) {
    this.clock = clock;
  }

  newId() {
    const earliest = snowflakeAt(this.clock.now);
    this.#lastId = earliest > this.#lastId ? earliest : this.#lastId + 1n;
    return String(this.#lastId);
  }

  /** A person's message also gets `json`, its shape in Discord's API. */
  add(channelId, body, isReply = false) {
    const message = { id: this.newId(), channelId, body, isReply, reactions: new Set(), json: null };
    this.messages.push(message);
    return message;
  }

  wasAnswered(token) {
    return this.#replies.has(token);
  }

  /** An interaction's response has arrived. */
  answer(channelId, token, body) {
    if (!this.#replies.has(token))
      this.#replies.set(token, { at: this.clock.now, message: this.add(channelId, body, true) });
  }

  serve(request, isGateway = false) {
    const { now } = this.clock;
    const isBroken =
      request.kind === "list-messages"
        ? isGateway && request.channelId === this.broken
        : request.kind === "create" && request.body.content.split("\n")[0] === this.broken;
    if (isBroken) return { kind: "unsure" };
    switch (request.kind) {
      case "create": {
        if (request.channelId === this.denied) return refused(403, 50013);
        const earlier = this.#nonces.get(request.nonce);
        if (earlier && now - earlier.at < NONCE_LIFE_MS) return ok(earlier.message);
        const message = this.add(request.channelId, request.body);
        this.#nonces.set(request.nonce, { at: now, message });
        return ok(message);
      }
      case "edit":
        return ok(
          Object.assign(
            this.messages.find(({ id }) => id === request.messageId),
            { body: request.body },
          ),
        );
      case "edit-reply": {
        const reply = this.#replies.get(request.reply.token);
        if (!reply) return refused(404, 10015);
        if (now - reply.at > TOKEN_LIFE_MS) return refused(401, RESTJSONErrorCodes.InvalidWebhookToken);
        return ok(Object.assign(reply.message, { body: request.body }));
      }
      case "list-messages":
        return ok(
          this.messages
            .filter(({ id, channelId }) => channelId === request.channelId && BigInt(id) > BigInt(request.after))
            .slice(0, PAGE_SIZE)
            .map(
              ({ id, body, isReply, json }) =>
                json ?? {
                  id,
                  content: body.content,
                  author: { bot: true },
                  webhook_id: isReply ? "1" : null,
                },
            ),
        );
      case "start-thread":
        if (this.threads.has(request.messageId)) return refused(400, RESTJSONErrorCodes.ThreadAlreadyCreatedForMessage);
        this.threads.add(request.messageId);
        // Calls take no time here, so a message in the new thread could otherwise have the first id of that millisecond.
        this.newId();
        return ok({ id: request.messageId });
      case "add-member":
        return this.threads.has(request.channelId) ? ok(undefined) : refused(404, RESTJSONErrorCodes.UnknownChannel);
      case "rename-thread":
        this.renames.push(request.name);
        return ok({ id: request.channelId });
      case "react": {
        const message = this.messages.find(({ id }) => id === request.messageId);
        message?.reactions[request.body.content ? "add" : "delete"](request.emoji);
        return message ? ok(undefined) : refused(404, RESTJSONErrorCodes.UnknownMessage);
      }
      case "message": {
        const json = this.messages.find(({ id }) => id === request.messageId)?.json;
        return json ? ok(json) : refused(404, RESTJSONErrorCodes.UnknownMessage);
      }
      case "gateway":
        return ok({ url: "ws://gateway", session_start_limit: { remaining: 1_000, reset_after: 0 } });
      case "open-dm":
        return ok({ id: "7" });
      default:
        throw new Error(`The outbox made a ${request.kind} call.`);
    }
  }
}
