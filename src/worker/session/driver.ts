/**
 * The only caller of a thread's pi session. It submits one message at a time, and the next only when pi has taken the
 * previous one, so that a slow extension handler cannot reorder them. It does no I/O and keeps no timer.
 */
import { isSideTask, type JobTable } from "../../protocol/contract.ts";
import type { Decision } from "../../protocol/dialogs.ts";
import type { Stop, Submit } from "../../protocol/frames.ts";
import { isSessionBusy, planSubmission, type SteeringBranch } from "../../protocol/steering.ts";
import { RunTracker } from "./activity.ts";
import type { CatchUp } from "./catch-up.ts";
import { Dialogs } from "./dialogs.ts";
import type { DriverPhase } from "./ipc.ts";
import type { Download, DriverOutput, FullActivity, PiAdapter, PiSignal, SessionOpener } from "./pi-adapter.ts";
import { SideTasks } from "./side-tasks.ts";
import { buildPromptContent, bypassesModel, refusalOf } from "./submissions.ts";

const NEVER_READ = "pi ended its run without reading it.";

export class Driver {
  readonly sideTasks: SideTasks;
  readonly #sessions: SessionOpener;
  readonly #jobs: JobTable;
  readonly #output: DriverOutput;
  readonly #catchUp: CatchUp;
  readonly #onCaughtUp = (): void => this.#advance();
  /** It is "changing" while a session is being opened or closed. */
  #pi: PiAdapter | "none" | "changing" = "none";
  // Until pi has read a message, the message is in one of the next three fields. The oldest are in `#taken`.
  /** pi has started a run with these messages, or has them in its steering queue. */
  #taken: { readonly message: Submit; readonly how: "started" | "queued" }[] = [];
  /** This message was passed to pi, which has not yet taken, handled or rejected it. */
  #inFlight: { readonly message: Submit; readonly branch: SteeringBranch } | null = null;
  /** These messages have not been passed to pi. */
  #held: Submit[] = [];
  /** A message with attachments stays held until their downloads have ended and are entered here. */
  readonly #downloads = new WeakMap<Submit, Download[]>();
  readonly #dialogs: Dialogs;
  readonly #runs: RunTracker;
  #pendingStop: Stop | null = null;
  #isClosing = false;
  /** A usage limit has ended the run, so messages are held until the Thread takes them back. */
  #isPaused = false;

  constructor(sessions: SessionOpener, jobs: JobTable, lastDialog: number, catchUp: CatchUp, output: DriverOutput) {
    this.#sessions = sessions;
    this.#jobs = jobs;
    this.#catchUp = catchUp;
    this.#output = output;
    this.sideTasks = new SideTasks(jobs, output);
    this.#runs = new RunTracker(output);
    this.#dialogs = new Dialogs(lastDialog, (event) => output.emit(event));
  }

  /** Null while no run is in progress. */
  get activity(): FullActivity | null {
    return this.#runs.activity;
  }

  get hasOpenDialog(): boolean {
    return !this.#dialogs.isEmpty;
  }

  /** Nothing would be lost by closing the session now. */
  get isIdle(): boolean {
    const pi = this.#pi;
    if (pi === "changing" || this.#pendingStop || this.#inFlight || this.hasOpenDialog) return false;
    if (this.#held.length + this.#taken.length + this.sideTasks.ids.length > 0) return false;
    return pi === "none" || !(isSessionBusy(pi.session) || pi.session.isCompacting || pi.isSettling);
  }

  get phase(): DriverPhase {
    if (this.isIdle) return "idle";
    return this.hasOpenDialog || (typeof this.#pi !== "string" && this.#pi.isWaitingToRetry) ? "waiting" : "working";
  }

  /**
   * Closes a dialog; a null withdraws it. Like a stop, this does not wait behind held messages, because the message in
   * flight may itself be waiting for the decision.
   */
  decide(dialog: number, decision: Decision | null): void {
    this.#catchUp.invalidate();
    this.#catchUp.whenCurrent(() => {
      this.#dialogs.decide(dialog, decision);
      this.#output.flush();
    });
  }

  withdrawDialogs(): void {
    this.#dialogs.closeAll("withdrawn");
    this.#output.flush();
  }

  request(request: Submit | Stop): void {
    if (request.type === "stop") this.#pendingStop = request;
    else {
      this.#held.push(request);
      this.#catchUp.invalidate();
    }
    this.#advance();
    if (request.type === "stop" || request.files.length === 0) return;
    this.#sessions.download(request.files, (downloads) => {
      this.#downloads.set(request, downloads);
      this.#advance();
    });
  }

  close(done: () => void): void {
    const pi = this.#pi;
    this.#pi = "changing";
    this.#isClosing = true;
    this.#dialogs.closeAll("stopped");
    if (typeof pi === "string") done();
    else pi.close(done);
  }

  #onSignal(signal: PiSignal): void {
    if (this.sideTasks.onSignal(signal)) return this.#advance();
    switch (signal.kind) {
      case "changed":
      case "side-task-output":
        break;
      case "reading":
        return this.#catchUp.whenCurrent(signal.proceed);
      case "taken": {
        const message = this.#remove(signal.id);
        if (!message) break;
        this.#taken.push({ message, how: signal.how });
        this.#output.emit({ kind: "taken", id: signal.id });
        break;
      }
      case "handled":
        if (this.#remove(signal.id)) this.#output.emit({ kind: "handled", id: signal.id, output: signal.output });
        break;
      case "ask":
        if (this.#isClosing || (this.#pendingStop && this.#pendingStop.mode !== "recall")) return signal.resolve(null);
        this.#dialogs.ask(signal.question, signal.resolve);
        break;
      case "withdraw":
        this.#dialogs.withdraw(signal.resolve);
        break;
      case "rejected":
        this.#onRejected(signal);
        break;
      case "recorded":
        if (signal.event.kind === "answer") this.#runs.recordActivity({ kind: "draft", text: "" });
        if (signal.event.kind === "read") this.#remove(signal.event.id);
        this.#output.emit(signal.event);
        break;
      case "info":
        this.#output.emit(signal.event);
        break;
      default:
        // The first signal of a run can come from the compaction that precedes it, before the start was reported.
        if (!this.activity) this.#advance();
        return this.#runs.recordActivity(signal);
    }
    this.#advance();
  }

  /**
   * pi reads its busy flag some awaits later than the driver does. If a run or a compaction began in between, pi
   * rejects the prompt. The message has not failed then: it is held, and submitted again.
   */
  #onRejected({ id, cause, isFinal }: Extract<PiSignal, { kind: "rejected" }>): void {
    const pi = this.#pi;
    const wasOvertaken =
      typeof pi !== "string" &&
      this.#inFlight?.message.id === id &&
      !this.#inFlight.message.job &&
      ((this.#inFlight.branch === "start" && isSessionBusy(pi.session)) || pi.session.isCompacting);
    const message = this.#remove(id);
    if (!message) return;
    if (wasOvertaken) this.#held.unshift(message);
    else this.#fail(message, cause, isFinal);
  }

  /** Does whatever the current state allows. It runs after every request and every signal. */
  #advance(): void {
    const pi = this.#pi;
    const outcome = typeof pi === "string" ? null : this.#runs.reportChanges(pi);
    if (outcome?.kind === "failed" && outcome.reason === "usage-limit") this.#isPaused = true;
    if (typeof pi !== "string") this.sideTasks.stop(pi, this.#pendingStop?.withdraw ?? []);
    if (this.#pendingStop?.mode === "recall") this.#recall(this.#pendingStop);
    else if (this.#pendingStop) this.#abort(this.#pendingStop);
    else if (pi === "none") this.#open();
    else if (pi !== "changing") {
      this.#startSideTasks(pi);
      this.#holdUnreadAgain(pi);
      if (this.#isPaused) this.#holdInFlight(pi);
      else this.#submit(pi);
    }
    this.#output.flush();
  }

  /** If a stop may be waiting on the machine, this returns false, and `#advance` runs again when that is known. */
  #mayCallPi(): boolean {
    if (this.#catchUp.isCurrent) return true;
    this.#catchUp.whenCurrent(this.#onCaughtUp);
    return false;
  }

  #startSideTasks(pi: PiAdapter): void {
    const sideTasks = this.#held.filter(({ job }) => isSideTask(this.#jobs, job));
    if (sideTasks.length === 0 || !this.#mayCallPi()) return;
    this.#held = this.#held.filter((message) => !sideTasks.includes(message));
    for (const sideTask of sideTasks) this.sideTasks.start(pi, sideTask);
  }

  #submit(pi: PiAdapter): void {
    while (!this.#inFlight && !pi.session.isCompacting && !pi.isSettling) {
      const [message] = this.#held;
      const downloads = message?.files.length === 0 ? [] : message && this.#downloads.get(message);
      if (!message || !downloads) return;
      const { id, job } = message;
      if (job && this.#jobs.get(job.kind)?.waitsForRun && isSessionBusy(pi.session)) return;
      if (isSideTask(this.#jobs, job) || !this.#mayCallPi()) return;
      this.#held.shift();
      const refusal = refusalOf(pi, this.#jobs, message);
      if (refusal) {
        this.#fail(message, refusal);
        continue;
      }
      if (job) {
        this.#inFlight = { message, branch: "start" };
        return pi.runJob(id, job);
      }
      const { text, images, problems } = buildPromptContent(message.text, downloads, pi.textOnlyModel);
      if (text === "") {
        this.#fail(message, problems.join(" "));
        continue;
      }
      for (const cause of problems) this.#output.emit({ kind: "warning", cause });
      const { branch, options } = planSubmission(pi.session, images);
      this.#inFlight = { message, branch };
      pi.prompt(id, text, options, message);
    }
  }

  /**
   * When an extension aborts a run, unread steers stay in pi's queue, and the next prompt would overtake them. So they
   * are held again, or fail if a later message can no longer be kept from going first.
   */
  #holdUnreadAgain(pi: PiAdapter): void {
    if (isSessionBusy(pi.session) || (this.#taken.length === 0 && !pi.session.isCompacting)) return;
    this.#holdInFlight(pi);
    if (this.#taken.length === 0) return;
    pi.recallQueued();
    const isOrderKept = !this.#inFlight || bypassesModel(pi, this.#inFlight.message);
    for (const { message, how } of this.#taken.splice(0).reverse()) {
      if (how === "queued" && isOrderKept) this.#held.unshift(message);
      else this.#fail(message, NEVER_READ);
    }
  }

  /** Cancels the message in flight and holds it again, unless it is a command or its `input` handlers have finished. */
  #holdInFlight(pi: PiAdapter): void {
    const message = this.#inFlight?.message;
    if (!message || bypassesModel(pi, message) || !pi.cancel(message.id)) return;
    this.#inFlight = null;
    this.#held.unshift(message);
  }

  /** Returns to the Thread every message that pi has not begun to read, and lets the run continue. */
  #recall(stop: Stop): void {
    const pi = this.#pi;
    if (typeof pi !== "string") {
      this.#holdInFlight(pi);
      // A prompt that could not be cancelled is about to be taken. Wait for that, or it would overtake those recalled.
      if (this.#inFlight && !bypassesModel(pi, this.#inFlight.message)) return;
      for (const id of pi.recallQueued()) this.#remove(id);
      // The messages behind a withdrawn one go back with it, or they would overtake it.
      const first = this.#taken.findIndex(({ message }) => stop.withdraw?.includes(message.id));
      for (const { message } of first < 0 ? [] : this.#taken.splice(first)) pi.withdraw(message.id);
    }
    this.#held = [];
    const kept = [...this.#taken, ...(this.#inFlight ? [this.#inFlight] : [])].map(({ message }) => message.id);
    this.#answerStop(stop, kept);
  }

  #answerStop({ requestNumber }: Stop, kept: string[]): void {
    this.#pendingStop = null;
    this.#isPaused = false;
    this.#output.emit({ kind: "stopped", requestNumber, kept: [...kept, ...this.sideTasks.ids] });
  }

  /**
   * Runs again after every signal until pi is idle, because pi ignores an abort that comes before its run has begun.
   */
  #abort(stop: Stop): void {
    const pi = this.#pi;
    this.#held = [];
    this.#dialogs.closeAll("stopped");
    if (typeof pi !== "string") {
      const message = this.#inFlight?.message;
      if (message && pi.cancel(message.id)) {
        this.#inFlight = null;
        if (bypassesModel(pi, message)) this.#output.emit({ kind: "handled", id: message.id, isStopped: true });
      }
      // The queue is cleared first, because the abort would move a queued steer into the history.
      pi.clearQueue();
      for (const taken of this.#taken) pi.withdraw(taken.message.id);
      const isActive = isSessionBusy(pi.session) || pi.session.isCompacting;
      if (isActive || this.#inFlight?.message.job) return pi.abort();
      if (this.#inFlight || pi.isSettling) return;
      this.#taken = [];
      if (stop.mode === "clear") this.sideTasks.abandon();
      if (stop.mode === "clear") return this.close(() => this.#setPi("none"));
    } else if (pi === "changing" && stop.mode === "clear") return;
    this.#answerStop(stop, []);
  }

  #open(): void {
    const [first] = this.#held;
    if (!first) return;
    this.#pi = "changing";
    this.#sessions.open(
      first,
      (signal) => this.#onSignal(signal),
      (opened) => {
        if (this.#isClosing) return "cause" in opened ? undefined : opened.close(() => {});
        if (!("cause" in opened)) return this.#setPi(opened);
        for (const message of this.#held.splice(0)) this.#fail(message, opened.cause);
        this.#setPi("none");
      },
    );
  }

  #setPi(pi: PiAdapter | "none"): void {
    this.#pi = pi;
    this.#isClosing = false;
    this.#advance();
  }

  /** Removes a message that is in flight or taken, and returns it. */
  #remove(id: string): Submit | undefined {
    const message = this.#inFlight?.message;
    if (message?.id === id) {
      this.#inFlight = null;
      return message;
    }
    const taken = this.#taken.find((each) => each.message.id === id);
    this.#taken = this.#taken.filter((other) => other !== taken);
    return taken?.message;
  }

  #fail({ id }: Pick<Submit, "id">, cause: string, isFinal?: true): void {
    this.#output.emit({ kind: "failed", id, cause, ...(isFinal && { isFinal }) });
  }
}
