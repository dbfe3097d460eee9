import { ThreadConnection } from "../../src/worker/session/thread-connection.ts";
import { replayOf } from "../../src/worker/pi/recorded-events.ts";
import { ModelPi } from "./model-pi.ts";
import { Violation } from "./violation.ts";

/** A worker and its disk. The ThreadConnection and its driver are the product's; pi and the socket are models. */
export class Machine {
  isOn = true;
  hasControl = false;
  attachment = null;
  socket = null;
  pi = null;
  /** A session that is being opened. */
  opening = null;
  /** pi's files, by session. */
  files = new Map();
  answers = [];
  /** Each question that was asked, with what it was settled with. */
  rulings = [];
  isLent = false;
  isDraining = false;
  hasSwallowed = false;
  /** Drivers that ended while the Thread may have had work with them. */
  losses = 0;
  #streams = 0;

  constructor(world) {
    this.world = world;
  }

  ring() {
    if (this.attachment) return void (this.attachment.wasAttachRequested = true);
    if (this.isDraining) return;
    const fileOf = (session) => this.files.get(session) ?? this.files.set(session, []).get(session);
    const nextAnswer = () => this.answers[this.answers.push(`a${this.answers.length}`) - 1];
    const sessions = {
      configure() {},
      clear() {},
      replay: (session, after) => replayOf(fileOf(session), after),
      open: (session, listener, done) => {
        if (this.isLent) throw new Violation("a session was opened while the terminal had it");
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
    this.attachment = connection;
    if (this.isLent) this.attachment.driver.startHandoff(() => {});
  }

  /** As the pool does: only an idle session is handed off. */
  toggleLoan() {
    const driver = this.attachment?.driver;
    if (!this.isLent && driver && !driver.isIdle) return;
    this.isLent = !this.isLent;
    if (this.isLent) driver?.startHandoff(() => {});
    else driver?.endHandoff();
  }

  ask() {
    const question = { kind: "confirm", title: `q${this.rulings.length}`, settled: [] };
    const { settled, ...asked } = question;
    if (this.pi?.askInTool(asked, (decision) => settled.push(decision))) this.rulings.push(question);
  }

  /** The messages of ours in pi's files. */
  history() {
    return [...this.files.values()].flat().flatMap(({ message }) => (message.tillerId ? message : []));
  }

  hangUp() {
    this.socket?.up.put("close");
    this.socket = null;
    this.attachment?.onDisconnected();
  }

  closedByEdge() {
    const { code } = this.socket;
    this.hangUp();
    if (this.attachment.isDoneAfter(code)) this.endDrain();
  }

  /** A drain with no deadline, so one that never ends leaves messages unread. The next worker starts at once. */
  drain() {
    this.isDraining = true;
    this.attachment?.drain();
  }

  endDrain() {
    this.kill();
    this.isOn = true;
  }

  /** Eviction, or a kill. Whatever pi was in the middle of is gone; its file stays. */
  dropDriver() {
    if (this.attachment) this.losses++;
    this.hangUp();
    this.attachment = this.pi = this.opening = null;
  }

  evict() {
    const { wasAttachRequested } = this.attachment;
    this.dropDriver();
    if (wasAttachRequested) this.ring();
  }

  kill() {
    this.dropDriver();
    this.hasControl = this.isOn = this.isDraining = false;
  }
}
