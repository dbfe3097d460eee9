/** Discord's Gateway: a log of events for one session at a time, which a socket reads from its last sequence number. */
export class ModelGateway {
  log = null;
  socket = null;
  /** Edits and deletions that happened while there was no session, or were lost with one. */
  lostChanges = false;
  #sessions = 0;

  constructor(world) {
    this.world = world;
  }

  dial(events) {
    const socket = { events, frames: [{ op: 10, d: { heartbeat_interval: 1e12 } }], isLive: false };
    this.socket = socket;
    return {
      send: (frame) => this.socket === socket && this.#onFrame(socket, frame),
      close: () => this.socket === socket && (this.socket = null),
    };
  }

  dispatch(t, d) {
    if (!this.log) return void (this.lostChanges ||= t !== "MESSAGE_CREATE");
    const frame = { op: 0, s: this.log.length + 1, t, d };
    this.log.push(frame);
    if (this.socket?.isLive) this.socket.frames.push(frame);
  }

  /** The socket breaks, with whatever it had not delivered. */
  cut() {
    if (this.socket) Object.assign(this.socket, { frames: ["close"], isLive: false });
  }

  loseSession() {
    this.lostChanges ||= this.log?.some(({ t }) => t === "MESSAGE_UPDATE" || t === "MESSAGE_DELETE");
    this.log = null;
    this.cut();
  }

  deliverNext() {
    const { events, frames } = this.socket;
    const frame = frames.shift();
    this.world.log?.(`to the Gateway: ${JSON.stringify(frame).slice(0, 150)}`);
    if (frame === "close") this.socket = null;
    this.world.gateway.call(() => (frame === "close" ? events.onClose(1006) : events.onFrame(frame)));
  }

  #onFrame(socket, { op, d }) {
    if (op === 6 && this.log && d.session_id === String(this.#sessions)) {
      Object.assign(socket, { frames: this.log.slice(d.seq), isLive: true });
      this.dispatch("RESUMED", {});
    } else if (op === 6) socket.frames.push({ op: 9, d: false });
    else if (op === 2) {
      this.loseSession();
      Object.assign(socket, { frames: [], isLive: true });
      this.log = [];
      this.dispatch("READY", {
        session_id: String(++this.#sessions),
        resume_gateway_url: "ws://gateway",
        guilds: [{ id: "3" }],
      });
      const { messages, threads } = this.world.discord;
      const empty = [...threads].map((id) => [id, null]);
      const last = new Map([...empty, ...messages.map(({ channelId, id }) => [channelId, id])]);
      this.dispatch("GUILD_CREATE", {
        id: "3",
        channels: [...last].map(([id, last_message_id]) => ({ id, type: 0, last_message_id })),
      });
    }
  }
}
