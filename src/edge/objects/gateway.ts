import { DurableObject } from "cloudflare:workers";
import { RESTJSONErrorCodes } from "discord-api-types/v10";
import type { Application } from "../../protocol/application.ts";
import { allowListOf } from "../discord/access.ts";
import { timeOf } from "../discord/api/message.ts";
import type { BotIdentity } from "../discord/api/plain-message.ts";
import { callDiscord } from "../discord/api/rest.ts";
import { callThread, type Env, type GatewayApi, settingsOf } from "../discord/env.ts";
import type { GatewaySocket, SocketEvents } from "../discord/gateway/connection.ts";
import { GatewayCore } from "../discord/gateway/core.ts";
import { deliver } from "../discord/gateway/deliver.ts";
import { parseGatewayFrame } from "../discord/gateway/frames.ts";
import { parseInteraction, RESPONSE_DEADLINE_MS } from "../discord/interactions/interaction.ts";
import { FeatureRegistry } from "../discord/registry.ts";
import { mayBeReceipt, respond } from "../discord/respond.ts";
import { StoredAlarm } from "../runtime/alarm.ts";
import { logError } from "../runtime/calls.ts";
import { sleep } from "../runtime/timeouts.ts";
import { discordClientOf, platformOf, runAlarm, toCallback } from "./platform.ts";

const ABNORMAL_CLOSE = 1006;

/** Holds the one socket to Discord's Gateway. An outgoing socket cannot hibernate, so an alarm keeps this object alive. */
export class GatewayObject extends DurableObject<Env> implements GatewayApi {
  readonly #alarm = new StoredAlarm(this.ctx.storage);
  readonly #core: GatewayCore;
  readonly #features: FeatureRegistry;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #lastWarning: string | null | undefined;
  /** A cause that repeats at every attempt is logged once. */
  #lastSocketError = "";

  constructor(ctx: DurableObjectState, env: Env, features: FeatureRegistry) {
    super(ctx, env);
    this.#features = features;
    const settings = settingsOf(env);
    this.#core = new GatewayCore({
      ...platformOf(ctx, this.#alarm),
      setAlarm: (at) => this.#wakeAt(at),
      discord: discordClientOf(ctx, env),
      isOn: settings.TILLER_GATEWAY === "on",
      token: settings.DISCORD_BOT_TOKEN ?? "",
      allowList: (ownerId) => allowListOf(settingsOf(env), ownerId),
      connect: (url, events) => this.#connect(url, events),
      // A local workerd reads no socket during an unbroken chain of calls between Durable Objects. `sleep(0)` yields to
      // the event loop after each delivery, so that one channel's backlog does not hold up every other thread.
      deliver: (item, route, done) =>
        toCallback(
          ctx,
          done,
          deliver(env, this.#core, item, route).finally(() => sleep(0)),
        ),
      handleInteraction: (json, isReplay) => ctx.waitUntil(this.#handleInteraction(json, isReplay).catch(logError)),
    });
  }

  start(application: Application, tokenHash: string): string | null {
    this.#core.start(application, tokenHash);
    return (this.#lastWarning = this.#core.warning());
  }

  warning(): string | null {
    return this.#core.warning();
  }

  subscribe(threadId: string, since: string): void {
    this.#core.subscribe(threadId, since);
  }

  adopt(threadIds: readonly string[]): void {
    this.#core.adopt(threadIds);
  }

  botIdentity(): BotIdentity {
    return this.#core.bot;
  }

  echoedNonce(): string | null {
    return this.#core.echoedNonce;
  }

  showModel(model: string): void {
    this.#core.showModel(model);
  }

  override alarm(): void {
    this.#alarm.onFired();
    this.#wake();
  }

  /**
   * This object is awake anyway, so a wait that ends before the heartbeat's alarm uses a timer, which is not billed. If
   * a restart loses the timer, that alarm resumes the work.
   */
  #wakeAt(at: number | null): void {
    clearTimeout(this.#timer);
    if (at === null || !this.#alarm.backsUp(at, Date.now())) return this.#alarm.set(at);
    this.#timer = setTimeout(() => this.#wake(), at - Date.now());
  }

  #wake(): void {
    runAlarm(this.#alarm, this.#core);
    this.#logNewWarning();
  }

  /** Without the Gateway, `/status` may not reach the edge either. */
  #logNewWarning(): void {
    const warning = this.#core.warning();
    if (warning !== null && warning !== this.#lastWarning) console.error(warning);
    this.#lastWarning = warning;
  }

  #connect(url: string, events: SocketEvents): GatewaySocket {
    const socket = new WebSocket(url);
    const onClose = (code: number): void => {
      events.onClose(code);
      this.#logNewWarning();
    };
    socket.addEventListener("message", ({ data }) => events.onFrame(parseGatewayFrame(data)));
    socket.addEventListener("close", ({ code }) => onClose(code));
    socket.addEventListener("error", ({ message }) => {
      if (message !== this.#lastSocketError) console.warn(`The socket to Discord's Gateway failed: ${message}`);
      this.#lastSocketError = message;
      onClose(ABNORMAL_CLOSE);
    });
    return {
      send: (frame) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(frame)),
      close: (code) => socket.readyState <= WebSocket.OPEN && socket.close(code),
    };
  }

  /** Handles an interaction as `POST /interactions` does, but sends the response with a REST call. */
  async #handleInteraction(json: unknown, isReplay: boolean): Promise<void> {
    const interaction = parseInteraction(JSON.stringify(json), Date.now());
    if (interaction === null || interaction === "ping") return;
    // Discord has told its author that the application did not respond, and they may have sent it again.
    if (isReplay && Date.now() - timeOf(interaction.id) > RESPONSE_DEADLINE_MS) return;
    const { id: interactionId, channelId, inThread, kind } = interaction;
    const reply = { ...interaction.reply, awaitsCallback: true };
    const response = await respond({ ...interaction, reply }, this.env, this.#features, (work) =>
      this.ctx.waitUntil(work),
    );
    const callback = { kind: "callback", reply, interactionId, response } as const;
    let result = await callDiscord(settingsOf(this.env), callback);
    if (result.kind === "unsure") result = await callDiscord(settingsOf(this.env), callback);
    const wasAccepted =
      result.kind === "ok" ||
      (result.kind === "refused" && result.code === RESTJSONErrorCodes.InteractionHasAlreadyBeenAcknowledged);
    if (!wasAccepted) console.warn(`Discord did not take the response to an interaction (${result.kind}).`);
    // The Thread holds back its edits of a receipt until now, and posts the receipt itself if Discord has none.
    if (inThread && kind !== "autocomplete" && mayBeReceipt(response))
      await callThread(this.env, channelId, (thread) => thread.callbackEnded(channelId, reply.token, wasAccepted));
  }
}
