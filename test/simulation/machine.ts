import { ThreadConnection } from "../../src/worker/session/thread-connection.ts";
import { replayOf } from "../../src/worker/pi/recorded-events.ts";
import { ModelPi } from "./model-pi.ts";
import { Violation } from "./violation.ts";

/** A worker and its disk. The ThreadConnection and its driver are the product's; pi and the socket are models. */
export class Machine {
  isOn = true;
  hasControl = false;
  connection = null;
  socket = null;
  pi = null;
  /** A session that is being opened. */
  opening = null;
  /** pi's files, by session. */
  files = new Map();
  answers = [];
  /** Each question that was asked, with the decisions that pi got for it. */
  dialogs = [];
  isHandedOff = false;
  isDraining = false;
  hasSwallowed = false;
  /** Drivers that ended while the Thread may have had work with them. */
  lostDrivers = 0;
  #streams = 0;

  constructor(world) {
    this.world = world;
  }

  onAttachRequest() {
    if (this.connection) return void (this.connection.wasAttachRequested = true);
    if (this.isDraining) return;
    const fileOf = (session) => this.files.get(session) ?? this.files.set(session, []).get(session);
    const nextAnswer = () => this.answers[this.answers.push(`a${this.answers.length}`) - 1];
    const sessions = {
      configure() {},
      clear() {},
      replay: (session, after) => replayOf(fileOf(session), after),
      open: (session, listener, done) => {
        if (this.isHandedOff) throw new Violation("a session was opened while the terminal had it");
        this.opening = () => {
          this.opening = null;
          done((this.pi = new ModelPi(fileOf(session), listener, { slowAuth: true, nextAnswer })));
        };
      },
    };
    const send = (frame) => this.socket?.up.put(frame);
    const connection = new ThreadConnection(`s${++this.#streams}`, sessions, {
      send,
      requestPreview: () => connection.sendPreview(),
    });
    this.connection = connection;
    if (this.isHandedOff) this.connection.driver.startHandoff(() => {});
  }

  /** As the pool does: only an idle session is handed off. */
  toggleHandoff() {
    const driver = this.connection?.driver;
    if (!this.isHandedOff && driver && !driver.isIdle) return;
    this.isHandedOff = !this.isHandedOff;
    if (this.isHandedOff) driver?.startHandoff(() => {});
    else driver?.endHandoff();
  }

  ask() {
    const question = { kind: "confirm", title: `q${this.dialogs.length}`, settled: [] };
    const { settled, ...asked } = question;
    if (this.pi?.askInTool(asked, (decision) => settled.push(decision))) this.dialogs.push(question);
  }

  /** The messages in the session files that came from the Thread. */
  history() {
    return [...this.files.values()].flat().flatMap(({ message }) => (message.tillerId ? message : []));
  }

  disconnect() {
    this.socket?.up.put("close");
    this.socket = null;
    this.connection?.onDisconnected();
  }

  closedByEdge() {
    const { code } = this.socket;
    this.disconnect();
    if (this.connection.isDoneAfter(code)) this.endDrain();
  }

  /** A drain with no deadline, so one that never ends leaves messages unread. The next worker starts at once. */
  drain() {
    this.isDraining = true;
    this.connection?.drain();
  }

  endDrain() {
    this.kill();
    this.isOn = true;
  }

  /** Eviction, or a kill. Whatever pi was in the middle of is gone; its file stays. */
  dropDriver() {
    if (this.connection) this.lostDrivers++;
    this.disconnect();
    this.connection = this.pi = this.opening = null;
  }

  evict() {
    const { wasAttachRequested } = this.connection;
    this.dropDriver();
    if (wasAttachRequested) this.onAttachRequest();
  }

  kill() {
    this.dropDriver();
    this.hasControl = this.isOn = this.isDraining = false;
  }
}
