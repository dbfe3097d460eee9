/**
 * The one caller of a thread's pi session. It makes one call at a time, and the next only when pi has taken the last,
 * so that no handler's delay can reorder them. It does no I/O and keeps no timer.
 */
import { CAUSE_LIMIT } from "../../protocol/fields.ts";
import { type ThreadSetup, type Stop } from "../../protocol/frames.ts";
import { type Branch, isSessionBusy, planSubmission } from "../../protocol/steering.ts";
import { clip } from "../../protocol/text.ts";
import { compose } from "../compose.ts";
import type { Download, DriverOutput, JobOutput, Pi, PiSignal, Sessions, Submission } from "../port.ts";
import type { Decision } from "../../protocol/dialogs.ts";
import { JOBS } from "../../protocol/jobs.ts";
import { Dialogs } from "../dialogs.ts";
import { isCommand, refusalOf } from "../refusals.ts";
import { RunWatch } from "../run-watch.ts";
import { base64Pieces } from "../uploads.ts";
import type { Activity, Position } from "../../protocol/events.ts";

const NEVER_READ = "pi ended its run without reading it.";

export class Driver {
  readonly #sessions: Sessions;
  readonly #out: DriverOutput;
  /** `changing` while a session opens or closes. */
  #pi: Pi | "none" | "changing" = "none";
  /** A message is in one of these three until it is read. Together they are in order: taken, call, held. */
  #taken: { readonly message: Submission; readonly how: "started" | "queued" }[] = [];
  #call: { readonly message: Submission; readonly branch: Branch } | null = null;
  #held: Submission[] = [];
  /** A held message with attachments is passed on when it has an entry here. */
  readonly #downloads = new WeakMap<Submission, Download[]>();
  readonly #dialogs: Dialogs;
  readonly #runs: RunWatch;
  #stop: Stop | null = null;
  #isClosing = false;
  /** pi's terminal has the session's file. */
  #isLent = false;
  #lastOrder = 0;
  #hasRecovered = false;

  constructor(sessions: Sessions, out: DriverOutput) {
    this.#sessions = sessions;
    this.#out = out;
    this.#runs = new RunWatch(out);
    this.#dialogs = new Dialogs((event) => out.emit(event));
  }

  get activity(): Activity | null {
    return this.#runs.activity;
  }

  get isAsking(): boolean {
    return !this.#dialogs.isEmpty;
  }

  get isChanging(): boolean {
    return this.#pi === "changing";
  }

  get isLent(): boolean {
    return this.#isLent;
  }

  /** Nothing would be lost by disposing of the session now. */
  get isIdle(): boolean {
    const pi = this.#pi;
    if (pi === "changing" || this.#stop || this.#call || this.isAsking) return false;
    if (this.#held.length + this.#taken.length > 0) return false;
    return pi === "none" || !(isSessionBusy(pi.session) || pi.session.isCompacting || pi.isSettling);
  }

  /**
   * The first thing that a driver does: pi's file is the truth about what its predecessor got read.
   * `after` is null if this Thread never had a driver. What the file holds then was shown through another edge.
   */
  recover(setup: ThreadSetup, session: number, after: Position | null): void {
    this.#sessions.setUp(setup);
    const { facts, at, finished } = this.#sessions.replay(session, after);
    for (const fact of facts) this.#out.emit(fact);
    this.#out.emit({ kind: "recovered", at, finished });
    if (this.#isLent) this.#out.emit({ kind: "handoff", active: true });
    this.#hasRecovered = true;
  }

  /** Only while idle. Messages are held until `endHandoff`. */
  startHandoff(done: () => void): void {
    this.#setLent(true);
    if (this.#pi === "none") return done();
    this.close(() => {
      this.#become("none");
      done();
    });
  }

  endHandoff(): void {
    this.#setLent(false);
    this.#advance();
  }

  /** An answer passes whatever is held, as a Stop does: the message in hand may be waiting for it. */
  answer(dialog: number, decision: Decision): void {
    this.#dialogs.answer(dialog, decision);
    this.#out.flush();
  }

  order(order: Submission | Stop): void {
    if (order.requestNumber <= this.#lastOrder) return;
    this.#lastOrder = order.requestNumber;
    if (order.type === "submit") this.#held.push(order);
    else this.#stop = order;
    this.#advance();
    if (order.type === "stop" || order.files.length === 0) return;
    this.#sessions.download(order.files, (downloads) => {
      this.#downloads.set(order, downloads);
      this.#advance();
    });
  }

  /** Fails a submission without giving it to pi. */
  refuse({ requestNumber, id }: Pick<Submission, "requestNumber" | "id">, cause: string): void {
    if (requestNumber <= this.#lastOrder) return;
    this.#lastOrder = requestNumber;
    this.#out.emit({ kind: "failed", id, cause });
    this.#out.flush();
  }

  close(done: () => void): void {
    const pi = this.#pi;
    this.#pi = "changing";
    this.#isClosing = true;
    this.#dialogs.stopAll();
    if (typeof pi === "string") done();
    else pi.close(done);
  }

  #setLent(active: boolean): void {
    this.#isLent = active;
    if (this.#hasRecovered) this.#out.emit({ kind: "handoff", active });
    this.#out.flush();
  }

  #hear(signal: PiSignal): void {
    switch (signal.kind) {
      case "changed":
        break;
      case "taken": {
        const message = this.#release(signal.id);
        if (!message) break;
        this.#taken.push({ message, how: signal.how });
        this.#out.emit({ kind: "taken", id: signal.id });
        break;
      }
      case "handled":
        if (this.#release(signal.id)) this.#onHandled(signal.id, signal.result);
        break;
      case "ask":
        if (this.#isClosing || (this.#stop && this.#stop.mode !== "recall")) return signal.settle(null);
        this.#dialogs.ask(signal.question, signal.settle);
        break;
      case "withdraw":
        this.#dialogs.withdraw(signal.settle);
        break;
      case "rejected":
        this.#onRejected(signal.id, signal.cause);
        break;
      case "fact":
        if (signal.fact.kind === "answer") this.#runs.note({ kind: "draft", text: "" });
        if (signal.fact.kind === "read") this.#release(signal.fact.id);
        this.#out.emit(signal.fact);
        break;
      case "news":
        this.#out.emit(signal.news);
        break;
      default:
        // A run's first sign of life can be the compaction that precedes it.
        if (!this.activity) this.#advance();
        return this.#runs.note(signal);
    }
    this.#advance();
  }

  #onHandled(id: string, result: JobOutput | undefined): void {
    const pieces = result?.bytes ? base64Pieces(result.bytes) : [];
    pieces.forEach((base64, piece) => this.#out.emit({ kind: "upload", id, piece, base64 }));
    this.#out.emit({ kind: "handled", id, ...(result && { result: result.report }) });
  }

  /** pi awaits between our reading and its own. If it got busy meanwhile, the message is merely still waiting. */
  #onRejected(id: string, cause: string): void {
    const pi = this.#pi;
    const wasOvertaken =
      typeof pi !== "string" &&
      this.#call?.message.id === id &&
      !this.#call.message.job &&
      ((this.#call.branch === "start" && isSessionBusy(pi.session)) || pi.session.isCompacting);
    const message = this.#release(id);
    if (!message) return;
    if (wasOvertaken) this.#held.unshift(message);
    else this.#fail(message, cause);
  }

  #advance(): void {
    const pi = this.#pi;
    if (typeof pi !== "string") this.#runs.follow(pi);
    if (this.#stop?.mode === "recall") this.#recall(this.#stop);
    else if (this.#stop) this.#carryOutStop(this.#stop);
    else if (pi === "none") this.#open();
    else if (pi !== "changing") {
      this.#takeBackStranded(pi);
      this.#submit(pi);
    }
    this.#out.flush();
  }

  #submit(pi: Pi): void {
    while (!this.#call && !pi.session.isCompacting && !pi.isSettling) {
      const [message] = this.#held;
      const downloads = message?.files.length === 0 ? [] : message && this.#downloads.get(message);
      if (!message || !downloads) return;
      const { id, job, isInvocation } = message;
      // pi would abort a run to compact, and git would take half-made edits.
      if (job && JOBS[job.kind].waitsForRun && isSessionBusy(pi.session)) return;
      this.#held.shift();
      const refusal = refusalOf(pi, message);
      if (refusal) {
        this.#fail(message, refusal);
        continue;
      }
      if (job) {
        this.#call = { message, branch: "start" };
        return pi.perform(id, job);
      }
      const { text, images, problems } = compose(message.text, downloads, pi.blindModel);
      if (text === "") {
        this.#fail(message, problems.join(" "));
        continue;
      }
      for (const problem of problems) this.#out.emit({ kind: "warning", cause: clip(problem, CAUSE_LIMIT) });
      const { branch, options } = planSubmission(pi.session, images);
      this.#call = { message, branch };
      pi.prompt(id, text, options, isInvocation);
    }
  }

  /** A run that an extension aborts leaves steers in pi's queue, where the next prompt would pass them. */
  #takeBackStranded(pi: Pi): void {
    if (isSessionBusy(pi.session) || (this.#taken.length === 0 && !pi.session.isCompacting)) return;
    this.#holdCall(pi);
    if (this.#taken.length === 0) return;
    pi.takeBack();
    const isOrderKept = !this.#call || isCommand(pi, this.#call.message);
    for (const { message, how } of this.#taken.splice(0).reverse()) {
      if (how === "queued" && isOrderKept) this.#held.unshift(message);
      else this.#fail(message, NEVER_READ);
    }
  }

  /** Undoes the call in hand, unless it is a command or past its `input` handlers. */
  #holdCall(pi: Pi): void {
    const call = this.#call;
    if (!call || isCommand(pi, call.message) || !pi.cancel(call.message.id)) return;
    this.#call = null;
    this.#held.unshift(call.message);
  }

  #recall(stop: Stop): void {
    const pi = this.#pi;
    if (typeof pi !== "string") {
      this.#holdCall(pi);
      // A call that could not be undone is about to be taken, and must not pass those that would be given back.
      if (this.#call && !isCommand(pi, this.#call.message)) return;
      for (const id of pi.takeBack()) this.#release(id);
    }
    this.#held = [];
    this.#stop = null;
    const kept = [...this.#taken, ...(this.#call ? [this.#call] : [])].map(({ message }) => message.id);
    this.#out.emit({ kind: "stopped", requestNumber: stop.requestNumber, kept });
  }

  /** Asked again at every signal: pi ignores an abort that comes before its run has begun. */
  #carryOutStop(stop: Stop): void {
    const pi = this.#pi;
    this.#held = [];
    this.#dialogs.stopAll();
    if (typeof pi !== "string") {
      const call = this.#call;
      if (call && pi.cancel(call.message.id)) {
        this.#call = null;
        if (isCommand(pi, call.message)) this.#out.emit({ kind: "handled", id: call.message.id });
      }
      // Before the abort, which would move a steer into the history.
      pi.clearQueue();
      if (isSessionBusy(pi.session) || pi.session.isCompacting || this.#call?.message.job) return pi.abort();
      if (this.#call || pi.isSettling) return;
      this.#taken = [];
      if (stop.mode === "clear") return this.close(() => this.#become("none"));
    } else if (pi === "changing" && stop.mode === "clear") return;
    if (stop.mode === "clear") this.#sessions.forget();
    this.#stop = null;
    this.#out.emit({ kind: "stopped", requestNumber: stop.requestNumber, kept: [] });
  }

  #open(): void {
    const [first] = this.#held;
    if (!first || this.#isLent) return;
    this.#pi = "changing";
    this.#sessions.open(
      first.session,
      (signal) => this.#hear(signal),
      (opened) => {
        if (this.#isClosing) return "cause" in opened ? undefined : opened.close(() => {});
        if (!("cause" in opened)) return this.#become(opened);
        for (const message of this.#held.splice(0)) this.#fail(message, opened.cause);
        this.#become("none");
      },
    );
  }

  #become(pi: Pi | "none"): void {
    this.#pi = pi;
    this.#isClosing = false;
    this.#advance();
  }

  /** Forgets a message that is in a call or taken, and gives it. */
  #release(id: string): Submission | undefined {
    const call = this.#call;
    if (call?.message.id === id) {
      this.#call = null;
      return call.message;
    }
    const taken = this.#taken.find(({ message }) => message.id === id);
    this.#taken = this.#taken.filter((other) => other !== taken);
    return taken?.message;
  }

  #fail({ id }: Submission, cause: string): void {
    this.#out.emit({ kind: "failed", id, cause: clip(cause, CAUSE_LIMIT) });
  }
}
