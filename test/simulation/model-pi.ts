// A model of pi that implements the driver's PiAdapter. test/pi/contract.test.ts compares it with the real pi.
import { recordedEventsOf } from "../../src/worker/session/recorded-events.ts";

/**
 * pi moves only when one of its `waits` is released. Each is a place where real pi awaits a handler, the model or
 * a tool. `entries` is the session's file.
 */
export class ModelPi {
  session = { isStreaming: false, isCompacting: false, agent: { state: { isStreaming: false } } };
  isSettling = false;
  isWaitingToRetry = false;
  textOnlyModel = null;
  waits = new Map();
  #queue = [];
  #deferred = [];
  #latest = null;
  #abortAsked = false;
  #aborted = false;
  #lastStop = null;
  #outcome = null;
  #isLimited = false;
  #isClosed = false;
  #calls = new Map();
  #turn = { hasWithdrawn: false, hasInput: false };
  #inputs = 0;
  #settlings = 0;
  #onPaused = null;

  /** `slowAuth` adds a wait between the last input handler and the run's start, which no handler can hold. `onUse` hears of each message that pi is called with, or reads. */
  constructor(
    entries,
    listener,
    {
      slowAuth = false,
      nextAnswer = () => "answer",
      canWrite = () => true,
      startedTasks = [],
      onUse = () => {},
      check = null,
      resultOf = () => undefined,
      entryReaders = [],
      takeToolEntries = () => [],
      onWrite = () => {},
    } = {},
  ) {
    Object.assign(this, { entries, listener, slowAuth, nextAnswer, canWrite, startedTasks, onUse, check });
    Object.assign(this, { resultOf, entryReaders, takeToolEntries, onWrite });
    this.reported = entries.length;
  }

  /** For the model's wait, `how` is "answer", "tool", "error" or "limit"; for an input handler, "swallow" or anything else. */
  release(name, how) {
    const go = this.waits.get(name);
    this.waits.delete(name);
    go(how);
  }

  takeRunSummary() {
    const outcome = this.#outcome;
    this.#outcome = null;
    return outcome && { outcome, usage: null };
  }

  recallQueued() {
    return this.#queue.splice(0).map(({ id }) => id);
  }

  isCommand(text) {
    return text.startsWith("/");
  }

  invocationKind(text) {
    return this.isCommand(text) ? "command" : null;
  }

  runJob(id, { kind }) {
    this.onUse(id);
    if (kind === "check")
      return void this.waits.set(
        `job ${id}`,
        this.check.start(id, this, (each) => this.#signal(each)),
      );
    if (kind === "sh") this.startedTasks.push(id);
    const result = this.resultOf(kind);
    const output = result && { name: kind, result, upload: null };
    this.waits.set(`job ${id}`, () => this.#signal({ kind: "handled", id, ...(output && { output }) }));
  }

  stopSideTask(id) {
    this.waits.set(`job ${id}`, () => this.#signal({ kind: "rejected", id, cause: "aborted" }));
  }

  /** A tool asks a question, and goes on only when that is closed. Returns whether there was a tool to ask. */
  askInTool(question, onDecision) {
    const go = this.waits.get("tool");
    if (!go) return false;
    this.waits.delete("tool");
    const resolve = (decision) => {
      onDecision(decision);
      this.waits.set("tool", go);
    };
    this.#signal({ kind: "ask", question, resolve });
    return true;
  }

  prompt(id, text, options) {
    this.onUse(id);
    this.check?.onPrompt();
    this.#latest = { id, text, steers: options?.streamingBehavior === "steer", stage: "input" };
    this.#calls.set(id, this.#latest);
    this.#enter(this.#latest);
  }

  withdraw(id) {
    this.#calls.get(id).isWithdrawn = true;
  }

  cancel(id) {
    if (this.#latest?.id !== id || this.#latest.stage !== "input") return false;
    this.#latest.stage = "cancelled";
    return true;
  }

  clearQueue() {
    this.#queue = [];
  }

  abort() {
    if (this.session.isStreaming) this.#abortAsked = true;
    if (!this.session.agent.state.isStreaming) return;
    this.#aborted = true;
    for (const name of ["model", "tool"]) {
      const go = this.waits.get(name);
      if (!go) continue;
      this.waits.delete(name);
      this.waits.set("abort", () => go("abort"));
    }
  }

  close(done) {
    this.#isClosed = true;
    this.listener = () => {};
    this.waits = new Map([["close", done]]);
  }

  /** As a move does: the run ends after its next tool call. */
  pauseAfterStep(onPaused) {
    this.#onPaused = this.session.isStreaming ? onPaused : null;
  }

  /** An extension's `sendUserMessage`. */
  foreignPrompt() {
    this.#enter({ id: undefined, text: "foreign", steers: false, stage: "input" });
  }

  /** An extension's `compact()`, on an idle session. */
  compact() {
    this.session.isCompacting = true;
    this.waits.set("compaction", () => {
      this.session.isCompacting = false;
      this.#signal();
    });
    this.#signal();
  }

  #enter(call) {
    if (this.isSettling) return void this.#deferred.push(call);
    const { id } = call;
    const report = (signal) =>
      this.#signal(id === undefined || call.stage === "cancelled" ? undefined : { ...signal, id });
    const name = `input ${++this.#inputs}`;
    if (this.isCommand(call.text)) return void this.waits.set(name, () => report({ kind: "handled" }));
    if (this.session.isCompacting)
      return void this.waits.set(`refusal ${this.#inputs}`, () => report({ kind: "rejected", cause: "compacting" }));
    const dispatch = () => {
      if (!this.session.isStreaming) {
        this.session.isStreaming = true;
        this.#abortAsked = false;
        this.waits.set("gap", () => this.#loop([call], true));
        report({ kind: "taken", how: "started" });
      } else if (call.steers) {
        this.#queue.push(call);
        report({ kind: "taken", how: "queued" });
      } else report({ kind: "rejected", cause: "already processing" });
    };
    this.waits.set(name, (how) => {
      if (how === "swallow" || call.stage === "cancelled") return report({ kind: "handled" });
      call.stage = "past-input";
      if (this.slowAuth && !this.session.isStreaming) this.waits.set(`auth ${name}`, dispatch);
      else dispatch();
    });
  }

  #loop(first, pollsAtStart) {
    this.session.agent.state.isStreaming = true;
    this.#aborted = this.#abortAsked;
    this.#read(first, () => this.#read(pollsAtStart ? this.#queue.splice(0) : [], () => this.#ask()));
  }

  #read([call, ...rest], then) {
    if (!call) return then();
    const proceed = () => {
      if (this.#isClosed) return;
      this.#turn[call.isWithdrawn ? "hasWithdrawn" : "hasInput"] = true;
      if (!call.isWithdrawn) this.onUse(call.id);
      if (!call.isWithdrawn && !this.#write({ role: "user", content: call.text, tillerId: call.id })) return;
      this.#read(rest, then);
      this.#signal();
    };
    this.waits.set("reading", () => (call.id === undefined ? proceed() : this.#signal({ kind: "reading", proceed })));
  }

  #ask() {
    if (this.#turn.hasWithdrawn && !this.#turn.hasInput) this.abort();
    if (this.#aborted) return this.#reply("abort");
    this.waits.set("model", (how) => {
      this.#reply(how);
      this.#signal();
    });
  }

  #reply(how) {
    if (!this.canWrite()) return;
    this.#turn = { hasWithdrawn: false, hasInput: how === "tool" };
    this.#lastStop = { answer: "stop", tool: "toolUse", error: "error", limit: "error", abort: "aborted" }[how];
    this.#isLimited = how === "limit";
    if (this.#isLimited) this.abort();
    const content = how === "answer" ? [{ type: "text", text: this.nextAnswer() }] : [];
    this.#write({ role: "assistant", content, stopReason: this.#lastStop });
    if (how === "tool") {
      this.check?.onTool((each) => this.#signal(each));
      this.waits.set("tool", () => {
        if (!this.canWrite()) return;
        for (const entry of this.takeToolEntries()) this.#append(entry);
        this.#write({ role: "toolResult", content: [] });
        this.#pauseIfDue();
        this.#read(this.#queue.splice(0), () => this.#ask());
        this.#signal();
      });
    } else if (how === "answer" && this.#queue.length > 0) this.#read(this.#queue.splice(0), () => this.#ask());
    else this.waits.set("ending", () => this.#end());
  }

  #pauseIfDue() {
    const onPaused = this.#onPaused;
    this.#onPaused = null;
    if (!onPaused || this.#aborted) return;
    onPaused();
    this.#signal({ kind: "info", event: { kind: "feature", name: "move-paused", data: {} } });
    this.abort();
  }

  #end() {
    this.session.agent.state.isStreaming = false;
    if (!this.#abortAsked && this.#queue.length > 0) return this.#loop(this.#queue.splice(0), false);
    const kind = this.#abortAsked ? "stopped" : this.#lastStop === "error" ? "failed" : "done";
    this.session.isStreaming = false;
    this.isSettling = true;
    this.#onPaused = null;
    this.#outcome = kind === "failed" ? { kind, cause: "the model failed" } : { kind };
    if (this.#isLimited) this.#outcome = { kind: "failed", reason: "usage-limit", cause: "a limit", waitMs: 120_000 };
    this.#turn = { hasWithdrawn: false, hasInput: false };
    this.waits.set(`settling ${++this.#settlings}`, () => {
      this.isSettling = false;
      for (const call of this.#deferred.splice(0)) this.#enter(call);
      this.#signal();
    });
    this.#signal();
  }

  #write(message) {
    return this.canWrite() && this.#append({ type: "message", message });
  }

  #append(entry) {
    this.onWrite(entry);
    return this.entries.push(entry);
  }

  #signal(signal = { kind: "changed" }) {
    const from = this.reported;
    this.reported = this.entries.length;
    if (from < this.reported)
      for (const event of recordedEventsOf(this.entries, from, this.entryReaders))
        this.listener({ kind: "recorded", event });
    this.listener(signal);
  }
}
