// A model of a machine's side of a move: src/features/move/worker, with the session files and the journal as all that moves.

const NO_NAMES = { listed: [], count: 0 };
const LEFT = { ignored: NO_NAMES, secrets: NO_NAMES, processes: NO_NAMES, keptIn: null };
const PROJECT = { name: "app", prefix: "", commits: [], isSandboxed: true, isUntrusted: false };
const PIECES = 2;
const FINAL_STEPS = ["activate", "release", "cancel"];
const DONE = { kind: "done" };

const failed = (cause) => ({ kind: "failed", cause });

/** One thread's orders on one machine. An order is a generator, and the worker can die wherever that yields. */
export class ModelOrders {
  /** This is on the disk, as in progress.ts. */
  progress = { lastEnded: 0 };
  /** The orders in progress, oldest first, and the latest one that has its report. */
  #tasks = [];

  constructor(machine) {
    this.machine = machine;
  }

  receive({ move, order }) {
    const { step } = order;
    const known = this.#tasks.find((task) => task.move === move && task.step === step);
    if (known) return known.report && this.#report(known, known.report);
    const isOutdated = (task) =>
      !FINAL_STEPS.includes(task.step) && (task.move < move || (task.move === move && step === "cancel"));
    const task = { move, step, isWaiting: false };
    task.steps = this.#carryOut(task, order);
    this.#tasks = [...this.#tasks.filter((each) => !each.report && !isOutdated(each)), task];
  }

  /** The worker has ended. */
  forget() {
    this.#tasks = [];
  }

  /** The next part of the oldest order, with a line for the log, if that can happen now. */
  nextEvent() {
    const task = this.#tasks.find(({ report }) => !report);
    if (!task || task.isWaiting) return null;
    const run = () => {
      const { done, value: report } = task.steps.next();
      if (!done) return;
      if (report) this.#report(task, report);
      if (report && !FINAL_STEPS.includes(task.step)) task.report = report;
      else this.#tasks = this.#tasks.filter((each) => each !== task);
    };
    return [`${this.machine.worker.id} works on "${task.step}"`, run];
  }

  #report({ move, step }, report) {
    const { worker, thread } = this.machine;
    worker.sendToHub({ type: "feature", name: "move-report", data: { threadId: thread.id, move, step, report } });
  }

  /** Returns the report, or null if the order has to be given again. */
  *#carryOut(task, order) {
    const { machine, progress } = this;
    const { move, step } = task;
    if (step === "inspect") return this.#findRefusal() ?? { kind: "inspected", ...PROJECT };
    if (step === "check") return { kind: "checked", project: "app", shared: [] };
    if (step === "activate" || step === "pack") this.#activate(move);
    if (step === "activate") return DONE;
    if (step === "pack" || step === "receive") {
      if (move <= progress.lastEnded) return failed("that move has already ended here.");
      if (machine.worker.isDiskFull) return failed("the disk is full.");
      return yield* step === "pack" ? this.#pack(task) : this.#unpack(task, order);
    }
    progress.lastEnded = Math.max(move, progress.lastEnded);
    yield;
    if (step === "release" && progress.sent === move) {
      if (!machine.endSession()) return failed("the thread is in use.");
      machine.removeFiles();
    }
    if (progress.sent === move) progress.sent = undefined;
    if (step === "cancel" && progress.arriving?.move === move) {
      machine.removeFiles();
      progress.arriving = undefined;
    }
    return DONE;
  }

  #findRefusal() {
    if (!this.machine.hasRecord) return failed("it has no worktree for this thread.");
    return this.machine.isHandedOff ? failed("the thread is open in pi's terminal.") : null;
  }

  #activate(move) {
    const { progress } = this;
    if (!progress.arriving?.report || progress.arriving.move > move) return;
    Object.assign(progress, { arriving: undefined, lastEnded: Math.max(progress.lastEnded, progress.arriving.move) });
  }

  *#pack(task) {
    const { machine } = this;
    const refusal = this.#findRefusal();
    if (refusal || !machine.endSession()) return refusal;
    yield;
    const text = JSON.stringify({ files: [...machine.files], journal: machine.journal });
    const size = Math.ceil(text.length / PIECES);
    for (let index = 0; index < PIECES; index++) {
      const isStored = yield* this.#callHub(task, "putPiece", index, text.slice(index * size, (index + 1) * size));
      if (!isStored) return failed("the edge refused a piece.");
    }
    this.progress.sent = task.move;
    yield;
    return { kind: "packed", pieces: PIECES, digest: "digest", left: LEFT };
  }

  *#unpack(task, { pieces }) {
    const { machine, progress } = this;
    const { move } = task;
    if (progress.arriving?.move === move && progress.arriving.report) return progress.arriving.report;
    if (progress.arriving?.move > move) return failed("a later move has begun here.");
    if (!machine.endSession()) return failed("the thread is in use.");
    machine.removeFiles();
    Object.assign(progress, { sent: undefined, arriving: { move } });
    let text = "";
    for (let index = 0; index < pieces; index++) {
      const piece = yield* this.#callHub(task, "getPiece", index);
      if (piece === null) return failed("the edge refused a piece.");
      text += piece;
    }
    const { files, journal } = JSON.parse(text);
    machine.files = new Map(files);
    yield;
    Object.assign(machine, { journal, hasRecord: true });
    progress.arriving.report = { kind: "received", missingBase: null, hasLeftSandbox: false };
    yield;
    return progress.arriving.report;
  }

  /** Repeats the request until the Hub has answered it. */
  *#callHub(task, method, ...args) {
    const { world, worker, thread } = this.machine;
    let answer = null;
    while (answer === null) {
      task.isWaiting = true;
      const use = (hub) => ({ result: hub.call("moves", method, [worker.id, thread.id, task.move, ...args]) });
      world.request(`${worker.id}'s ${method}`, world.hub, use, (outcome) => {
        answer = outcome;
        task.isWaiting = false;
      });
      yield;
    }
    return answer.result;
  }
}
