import { replayOf } from "../../src/worker/supervisor/session-progress.ts";
import { ThreadConnection } from "../../src/worker/supervisor/thread-connection.ts";
import { supervisorFeatures } from "../support/features.ts";
import { ModelOrders } from "./model-orders.ts";
import { ModelProcess } from "./model-process.ts";
import { Violation } from "./violation.ts";

/** A stop that has been on the machine for this long must win. For less time than that, it races with the message. */
const IN_TIME_MS = 1_200;

/** What `/status` shows. A thread can move only if this says that it has a worktree. */
const SESSION_INFO = {
  project: "app",
  branch: "tiller/9",
  hasWorktree: true,
  sandbox: "on",
  hasOtherProjects: false,
  model: "model",
  thinking: "off",
  context: null,
  spent: 0,
  today: { spent: 0, endsAt: 0 },
  cap: 0,
  status: "",
};

/** One thread on one machine. The ThreadConnection and its relay are the product's; the pool and the socket are models. */
export class Machine {
  connection = null;
  socket = null;
  process = null;
  /** The Hub's answers to this machine's requests for a socket: the one that is yet to be used, and the last of all. */
  authorization = null;
  lastAuthorization = null;
  reconnectAt = 0;
  /** The reading of a session file, while it is in progress. */
  replaying = null;
  /** pi's files, by session. */
  files = new Map();
  /** The journal's lines. */
  journal = [];
  hasRecord = false;
  isHandedOff = false;
  orders = new ModelOrders(this);
  /** When each stop frame reached the machine, whether or not the supervisor has read it. */
  #arrivals = new Map();

  constructor(world, worker, thread) {
    Object.assign(this, { world, worker, thread });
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
      `s${++this.thread.streamCount}`,
      { replay, journal, clear() {}, answerJob() {} },
      supervisorFeatures,
      {
        send: (frame) => this.socket?.up.put(frame),
        reconnect: () => this.disconnect(),
        receiveWaitingFrames: (done) => {
          while (this.hasUnreadStop) this.world.toWorker(this.socket.down.frames.shift(), this);
          done();
        },
        // The edge can always be reached again in this world.
        afterReconnectTime() {},
        restart: () => {
          this.detach();
          this.onAttachRequest();
        },
        schedulePreview: () => connection.session.requestPreview(),
        onStateChange() {},
        serve: ({ name }, done) => {
          if (name === "move-pause") this.process?.pi?.pauseAfterStep(() => this.world.moves.onPaused());
          done([]);
        },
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
    const orderEvent = this.orders.nextEvent();
    if (orderEvent) events.push(orderEvent);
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
    const { world, thread } = this;
    const isMain = thread === world.main;
    this.hasRecord = true;
    this.connection.session.adopt(
      (assignment) =>
        (this.process = new ModelProcess(assignment, this.#fileOf, () => this.world.now, {
          onUse: (id) => this.#onUse(id),
          slowAuth: true,
          check: isMain ? world.check : null,
          resultOf: (kind) =>
            kind === "summarize-work" ? world.children.summaryOf(thread) : world.pullRequest.resultOf(kind),
          sessionInfo: world.hasSeveral ? SESSION_INFO : null,
          entryReaders: supervisorFeatures.entryReaders,
          takeToolEntries: () => world.children?.takeEntries(thread) ?? [],
          onWrite: (entry) => isMain && world.moves?.onWrite(this, entry),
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
    this.wasHandedOff = true;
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
    const kept = [...this.files.values()].flat().flatMap(({ message }) => (message?.tillerId ? message : []));
    return [...this.lostHistory, ...kept];
  }

  removeFiles() {
    Object.assign(this, { files: new Map(), journal: [], hasRecord: false });
  }

  loseFiles() {
    if (this === this.thread.owner) this.lostHistory = this.history();
    this.removeFiles();
    this.orders.progress = { lastEnded: 0 };
  }

  disconnect() {
    this.socket?.up.put("close");
    this.socket = null;
    this.connection?.onDisconnected();
  }

  closedByEdge() {
    const { code } = this.socket;
    this.disconnect();
    if (!this.connection.isDoneAfter(code)) return;
    this.detach();
    if (this.worker.machines.every(({ connection }) => !connection)) this.worker.endDrain();
  }

  /** Whatever pi was in the middle of is gone; its file stays. */
  detach() {
    if (this.connection) this.lostDrivers++;
    this.disconnect();
    this.connection = this.process = this.replaying = this.authorization = null;
  }

  /** As the pool does for a move. Returns false if the session has work in progress, or the terminal has it. */
  endSession() {
    if (this.isHandedOff || this.connection?.session.isIdle === false) return false;
    const wasAttached = this.connection !== null;
    this.detach();
    if (wasAttached) this.onAttachRequest();
    return true;
  }

  /** As the pool does: an idle session gives up its process, and then its socket. */
  evict() {
    if (this.connection?.session.state === "idle") {
      this.connection.session.close("idle");
      this.#finishClosing();
    }
    if (!this.connection?.canEvict) return;
    const { wasAttachRequested } = this.connection;
    this.detach();
    if (wasAttachRequested) this.onAttachRequest();
  }

  kill() {
    this.worker.kill();
  }

  drain() {
    this.worker.drain();
  }

  loseHome() {
    this.worker.loseHome();
  }
}

delegate(Machine, "worker", ["isOn", "hasControl", "isDraining", "isFull", "isDiskFull", "isAsleep"]);
delegate(Machine, "thread", [
  "answers",
  "startedTasks",
  "dialogs",
  "lostHistory",
  "hasSwallowed",
  "lostDrivers",
  "usedTooLate",
]);

/** These fields of a machine belong to all of its threads, or to its thread on all machines. */
function delegate({ prototype }, owner, names) {
  for (const name of names)
    Object.defineProperty(prototype, name, {
      get() {
        return this[owner][name];
      },
      set(value) {
        this[owner][name] = value;
      },
    });
}
