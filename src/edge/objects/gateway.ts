import { DurableObject } from "cloudflare:workers";
import type { Application } from "../../protocol/application.ts";
import { allowListOf } from "../discord/access/members.ts";
import { callDiscord } from "../discord/api/rest.ts";
import { timeOf } from "../discord/api/snowflake.ts";
import { type Env, type GatewayApi, settingsOf } from "../discord/env.ts";
import type { GatewaySocket, SocketEvents } from "../discord/gateway/connection.ts";
import { GatewayCore } from "../discord/gateway/core.ts";
import { deliver } from "../discord/gateway/deliver.ts";
import { parseGatewayFrame } from "../discord/gateway/frames.ts";
import { parseInteraction } from "../discord/interactions/interaction.ts";
import { respond } from "../discord/respond.ts";
import { logError } from "../runtime/log.ts";
import { discordClientOf, platformOf, runAlarm, toCallback } from "./platform.ts";

const ABNORMAL_CLOSE = 1006;
/** Discord waits this long for the response to an interaction. */
const RESPONSE_DEADLINE_MS = 3_000;

/** Holds the one socket to Discord's Gateway. An outgoing socket cannot hibernate, so an alarm keeps this object alive. */
export class Gateway extends DurableObject<Env> implements GatewayApi {
  readonly #core: GatewayCore;
  #lastWarning: string | null | undefined;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    const settings = settingsOf(env);
    this.#core = new GatewayCore({
      ...platformOf(ctx),
      discord: discordClientOf(ctx, env),
      isOn: settings.TILLER_GATEWAY === "on",
      token: settings.DISCORD_BOT_TOKEN ?? "",
      allowList: (ownerId) => allowListOf(settings, ownerId),
      connect: (url, events) => this.#connect(url, events),
      deliver: (item, route, done) => toCallback(ctx, done, deliver(env, this.#core, item, route)),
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

  showModel(model: string): void {
    this.#core.showModel(model);
  }

  override alarm(): Promise<void> {
    return runAlarm(this.ctx, this.#core);
  }

  #connect(url: string, events: SocketEvents): GatewaySocket {
    const socket = new WebSocket(url);
    const onClose = (code: number): void => {
      events.onClose(code);
      // Without the Gateway, `/status` may not reach the edge either, so a new warning is also logged.
      const warning = this.#core.warning();
      if (warning !== null && warning !== this.#lastWarning) console.error(warning);
      this.#lastWarning = warning;
    };
    socket.addEventListener("message", ({ data }) => events.onFrame(parseGatewayFrame(data)));
    socket.addEventListener("close", ({ code }) => onClose(code));
    socket.addEventListener("error", () => onClose(ABNORMAL_CLOSE));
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
    const response = await respond(interaction, this.env, (work) => this.ctx.waitUntil(work));
    const { id: interactionId, reply } = interaction;
    await callDiscord(settingsOf(this.env), { kind: "callback", reply, interactionId, response });
  }
}
