import { DurableObject } from "cloudflare:workers";
import { allowedBy } from "../access/members.ts";
import type { Application } from "../../protocol/application.ts";
import { timeOf } from "../discord/requests.ts";
import { callDiscord } from "../discord/rest.ts";
import { type Env, settingsOf } from "../env.ts";
import { keepAlarm, logFault, objectHost, report } from "../host.ts";
import { parseInteraction } from "../interactions/interaction.ts";
import { respond } from "../interactions/respond.ts";
import type { GatewaySocket, SocketEvents } from "./connection.ts";
import { GatewayCore } from "./core.ts";
import { deliver } from "./deliver.ts";
import { parseGatewayFrame } from "./frames.ts";

const ABNORMAL_CLOSE = 1006;
const ANSWER_DUE_MS = 3_000;

/** The one socket to Discord's Gateway. An outgoing socket cannot hibernate, so an alarm keeps this object going. */
export class Gateway extends DurableObject<Env> {
  readonly #core: GatewayCore;
  #lastMissing: string | null | undefined;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    const settings = settingsOf(env);
    this.#core = new GatewayCore({
      ...objectHost(ctx, env),
      isOn: settings.TILLER_GATEWAY === "on",
      token: settings.DISCORD_BOT_TOKEN ?? "",
      allowed: (ownerId) => allowedBy(settings, ownerId),
      dial: (url, events) => this.#dial(url, events),
      deliver: (item, route, done) => report(ctx, deliver(env, this.#core, item, route), done),
      interact: (interaction, isReplay) => ctx.waitUntil(this.#interact(interaction, isReplay).catch(logFault)),
    });
  }

  /** Gives what is missing. */
  start(application: Application, tokenHash: string): string | null {
    this.#core.start(application, tokenHash);
    return (this.#lastMissing = this.missing());
  }

  missing(): string | null {
    return this.#core.missing();
  }

  listen(threadId: string, since: string): true {
    this.#core.listen(threadId, since);
    return true;
  }

  showModel(model: string): void {
    this.#core.showModel(model);
  }

  override alarm(): Promise<void> {
    return keepAlarm(this.ctx, () => this.#core.alarm());
  }

  #dial(url: string, events: SocketEvents): GatewaySocket {
    const socket = new WebSocket(url);
    const onClose = (code: number): void => {
      events.onClose(code);
      // With no Gateway there may be no /status either, so the log has to tell.
      const missing = this.missing();
      if (missing !== null && missing !== this.#lastMissing) console.error(missing);
      this.#lastMissing = missing;
    };
    socket.addEventListener("message", ({ data }) => events.onFrame(parseGatewayFrame(data)));
    socket.addEventListener("close", ({ code }) => onClose(code));
    socket.addEventListener("error", () => onClose(ABNORMAL_CLOSE));
    return {
      send: (frame) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(frame)),
      close: (code) => socket.readyState <= WebSocket.OPEN && socket.close(code),
    };
  }

  /** The same path as a signed request's, with the first answer sent by a call. */
  async #interact(raw: unknown, isReplay: boolean): Promise<void> {
    const interaction = parseInteraction(JSON.stringify(raw), Date.now());
    if (interaction === null || interaction === "ping") return;
    // Its author has been told that the application did not respond, and may have sent it again.
    if (isReplay && Date.now() - timeOf(interaction.id) > ANSWER_DUE_MS) return;
    const answer = await respond(interaction, this.env, (work) => this.ctx.waitUntil(work));
    await callDiscord(settingsOf(this.env), {
      kind: "callback",
      reply: interaction.reply,
      interactionId: interaction.id,
      answer,
    });
  }
}
