import { replayOf } from "../../src/worker/supervisor/session-progress.ts";
import { ThreadConnection } from "../../src/worker/supervisor/thread-connection.ts";
import { supervisorFeatures } from "../support/features.ts";
import { ModelProcess } from "./model-process.ts";
import { Violation } from "./violation.ts";

/** A stop that has been on the machine for this long must win. For less time than that, it races with the message. */
const IN_TIME_MS = 1_200;

/** A worker and its disk. The ThreadConnection and its relay are the product's; the pool and the socket are models. */
export class Machine {
  isOn = true;
  hasControl = false;
  connection = null;
  socket = null;
  process = null;
  /** The reading of a session file, while it is in progress. */
  replaying = null;
  /** pi's files, by session. */
  files = new Map();
  answers = [];
  /** The id of each `/sh`, each time that it was started. */
  startedTasks = [];
  /** Each question that was asked, with the decisions that pi got for it. */
  dialogs = [];
  isHandedOff = false;
  isDraining = false;
  /** Other threads have all the sessions that the machine may run. */
  isFull = false;
  isDiskFull = false;
  /** The journal's lines. */
  journal = [];
  /** The messages that were in a session file when the home was lost. */
  lostHistory = [];
  hasSwallowed = false;
  /** Drivers that ended while the Thread may have had work with them. */
  lostDrivers = 0;
  /** The supervisor is frozen. */
  isAsleep = false;
  /** The messages that pi was called with, or read, although a change or a Stop for them had reached the machine. */
  usedTooLate = [];
  /** When each stop frame reached the machine, whether or not the supervisor has read it. */
  #arrivals = new Map();
  #streams = 0;

  constructor(world) {
    this.world = world;
  }

  /** Null unless there is a session in a process that is running. */
  get pi() {
    return this.process?.isRunning ? this.process.pi : null;
  }

  #fileOf = (session) => this.files.get(session) ?? this.files.set(session, []).get(session);

  onAttachRequest() {
    if (this.connection) return void (this.connection.wasAttachRequested = true);
    if (this.isDraining) return;
    const replay = (session, after, done) => {
      this.replaying = () => {
        this.replaying = null;
        done(replayOf(this.#fileOf(session), after, supervisorFeatures.entryReaders));
      };
    };
    const journal = {
      append: (entry) => this.isDiskFull || this.journal.push(entry),
      read: () => ({
        done: this.journal.filter((entry) => "id" in entry),
        checkpoint: this.journal.findLast((entry) => "at" in entry) ?? null,
      }),
    };
    const connection = new ThreadConnection(
      `s${++this.#streams}`,
      { replay, journal, clear() {}, answerJob() {} },
      supervisorFeatures,
      {
        send: (frame) => this.socket?.up.put(frame),
        reconnect: () => this.disconnect(),
        receiveWaitingFrames: (done) => {
          while (this.hasUnreadStop) this.world.toWorker(this.socket.down.frames.shift());
          done();
        },
        // The edge can always be reached again in this world.
        afterReconnectTime() {},
        restart: () => {
          this.#detach();
          this.onAttachRequest();
        },
        schedulePreview: () => connection.session.requestPreview(),
        onStateChange() {},
      },
    );
    this.connection = connection;
    if (this.isHandedOff) connection.session.requestHandoff();
  }

  /** A stop has reached the machine, and waits for the supervisor to read its socket. */
  get hasUnreadStop() {
    return this.socket?.down.frames.some((frame) => this.#arrivals.has(frame)) ?? false;
  }

  onArrived(frame) {
    if (frame.type === "stop" && !this.#arrivals.has(frame)) this.#arrivals.set(frame, this.world.now);
  }

  #onUse(id) {
    const submission = this.process?.submissions.get(id);
    for (const [{ requestNumber, mode, withdraw }, at] of submission ? this.#arrivals : []) {
      const isCovered = withdraw.includes(id) || (mode !== "recall" && submission.job?.kind !== "sh");
      if (isCovered && requestNumber > submission.requestNumber && this.world.now - at >= IN_TIME_MS)
        this.usedTooLate.push(submission.text);
    }
  }

  /** What can happen next between the supervisor and the session process, each with a line for the log. */
  localEvents() {
    const { process, connection } = this;
    const events = [];
    if (process?.isRunning && process.down.length > 0 && this.isAsleep) return [this.#nextToProcess()];
    if (this.isAsleep) return events;
    if (this.replaying) events.push(["the session file is read", this.replaying]);
    if (connection?.session.state === "queued" && !this.isFull && !this.isDiskFull)
      events.push(["a process starts", () => this.#adopt()]);
    if (!process) return events;
    const { down, up } = process;
    if (process.isRunning && down.length > 0) events.push(this.#nextToProcess());
    if (up.length > 0)
      events.push([`to the supervisor: ${JSON.stringify(up[0])}`, () => connection.session.onReport(up.shift())]);
    else if (process.isDead) events.push(["the process has ended", () => this.#onExit()]);
    // The supervisor's deadline passes, or else its watchdog's.
    else if (process.isFrozen && (process.deadline || this.world.areFaultsOver))
      events.push(["the frozen process is killed", () => this.killProcess()]);
    return events;
  }

  #nextToProcess() {
    const { down, endpoint } = this.process;
    return [`to the process: ${JSON.stringify(down[0])}`, () => endpoint.receive(down.shift())];
  }

  /** Runs the local events at once, as happens on a machine that is much faster than the network. */
  settle() {
    for (let events; (events = this.localEvents()).length > 0;) events[0][1]();
  }

  #adopt() {
    if (this.isHandedOff) throw new Violation("a session was opened while the terminal had it");
    const nextAnswer = () => this.answers[this.answers.push(`a${this.answers.length}`) - 1];
    // A write that fails ends the process.
    const canWrite = () => {
      if (this.isDiskFull) this.killProcess();
      return !this.isDiskFull;
    };
    this.connection.session.adopt(
      (assignment) =>
        (this.process = new ModelProcess(assignment, this.#fileOf, () => this.world.now, {
          onUse: (id) => this.#onUse(id),
          slowAuth: true,
          check: this.world.check,
          pullRequest: this.world.pullRequest,
          nextAnswer,
          canWrite,
          startedTasks: this.startedTasks,
        })),
    );
  }

  #onExit() {
    this.process = null;
    this.connection.session.onExit("The process ended.");
  }

  /** With `losesOutput`, what it had not yet written to the channel is lost. */
  killProcess(losesOutput = false) {
    if (!this.process || this.process.isDead) return;
    this.lostDrivers++;
    this.process.isDead = true;
    if (losesOutput) this.process.up.length >>= 1;
  }

  /** A session that is not idle stays where it is, and `tiller open` gives up. */
  toggleHandoff() {
    const session = this.connection?.session;
    if (this.isHandedOff) session?.endHandoff();
    else if (session && !session.requestHandoff()) {
      this.#finishClosing();
      if (this.process || !session.requestHandoff()) return;
    }
    this.isHandedOff = !this.isHandedOff;
  }

  /** With a fast channel, a session that was asked to close does so at once. */
  #finishClosing() {
    if (this.world.hasSlowChannel) return;
    this.settle();
    if (this.connection.session.state === "closing" && this.pi?.waits.has("close")) this.pi.release("close");
    this.settle();
  }

  ask() {
    const question = { kind: "confirm", title: `q${this.dialogs.length}`, settled: [] };
    const { settled, ...asked } = question;
    if (this.pi?.askInTool(asked, (decision) => settled.push(decision))) this.dialogs.push(question);
  }

  /** The messages in the session files that came from the Thread. */
  history() {
    const kept = [...this.files.values()].flat().flatMap(({ message }) => (message.tillerId ? message : []));
    return [...this.lostHistory, ...kept];
  }

  /** The worker stops, and its home is deleted. */
  loseHome() {
    this.kill();
    Object.assign(this, { lostHistory: this.history(), files: new Map(), journal: [], isOn: true });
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

  /** Whatever pi was in the middle of is gone; its file stays. */
  #detach() {
    if (this.connection) this.lostDrivers++;
    this.disconnect();
    this.connection = this.process = this.replaying = null;
  }

  /** As the pool does: an idle session gives up its process, and then its socket. */
  evict() {
    if (this.connection?.session.state === "idle") {
      this.connection.session.close("idle");
      this.#finishClosing();
    }
    if (!this.connection?.canEvict) return;
    const { wasAttachRequested } = this.connection;
    this.#detach();
    if (wasAttachRequested) this.onAttachRequest();
  }

  kill() {
    this.#detach();
    this.hasControl = this.isOn = this.isDraining = false;
  }
}
