import assert from "node:assert/strict";
import WebSocket from "ws";

/** One end of a socket between an edge and a worker, with frames as plain JSON. */
export class RawSocket {
  /** Every frame that has arrived. */
  frames = [];
  closeCode = null;
  #taken = new Set();

  constructor(socket, watch) {
    Object.assign(this, { socket, watch });
    socket.on("message", (data) => {
      if (String(data) === "ping") return socket.send("pong");
      this.frames.push(JSON.parse(String(data)));
      watch.changed();
    });
    socket.on("error", () => {});
    socket.on("open", watch.changed);
    socket.on("close", (code) => {
      this.closeCode = code;
      watch.changed();
    });
  }

  /** Connects to an edge as the machine that has this token. */
  static async dial(url, token, watch) {
    const raw = new RawSocket(new WebSocket(url, { headers: { authorization: `Bearer ${token}` } }), watch);
    await raw.until(() => raw.socket.readyState === WebSocket.OPEN, `a connection to ${url}`);
    return raw;
  }

  send(frame) {
    this.socket.send(JSON.stringify(frame));
  }

  /** Waits for a condition, and fails at once if the socket closes first. */
  async until(condition, what) {
    const describe = () => `Expected ${what}. The last frames were ${JSON.stringify(this.frames.slice(-4))}`;
    const found = await this.watch.until(() => condition() || this.closeCode !== null, describe);
    assert.ok(condition(), `The socket closed with ${this.closeCode}. ${describe()}`);
    return found;
  }

  /** Waits for the first matching item that no earlier call has returned. `items` lists frames or their parts. */
  async next(matches, what, items = () => this.frames) {
    const item = await this.until(() => items().find((each) => !this.#taken.has(each) && matches(each)), what);
    this.#taken.add(item);
    return item;
  }
}
