// A model of the worker's side of a project's check, and the rules that the Thread's side must keep.
import { FIX_LIMIT } from "../../src/features/checks/contract.ts";
import { ensure } from "./violation.ts";

const feature = (name, data) => ({ kind: "info", event: { kind: "feature", name, data } });
const isFix = ({ content }) => content.startsWith("The project's check has failed");

export class ModelCheck {
  /** The kind of each result that a check has had. */
  results = [];
  /** How many runs the Thread had seen when a person last used Stop or `/clear`. */
  #runsAtStop = null;
  #isInterrupted = false;

  constructor(world) {
    this.world = world;
  }

  onPrompt() {
    this.#isInterrupted = true;
  }

  onTool(signal) {
    this.#isInterrupted = true;
    signal(feature("check-due", {}));
  }

  /** Returns the function that ends the job. Most checks fail until the faults stop, and after that some worlds' do. */
  start(id, pi, signal) {
    this.#isInterrupted = pi.session.isStreaming;
    if (!this.#isInterrupted) signal(feature("check-started", { command: "npm test" }));
    return () => {
      const { now, areFaultsOver } = this.world;
      const { stored } = this.world.main;
      const fails = areFaultsOver ? now % 2 === 0 : (stored.size + this.results.length) % 4 > 0;
      const failure = { kind: "failed", command: "npm test", exitCode: 1, output: "", failureId: id, obstacle: null };
      const verdict = fails ? failure : { kind: "passed", command: "npm test", ms: 1 };
      const result = this.#isInterrupted ? { kind: "interrupted" } : verdict;
      this.results.push(result.kind);
      signal({ kind: "handled", id, output: { name: "check", result, upload: null } });
    };
  }

  onStop() {
    this.#runsAtStop = this.#runCount();
  }

  /** The Thread has stored a message. After a Stop, it may ask for a fix only once pi has had another run. */
  onStored({ text }) {
    if (isFix({ content: text }) && this.#runsAtStop === this.#runCount()) this.hasFixedAfterStop = true;
  }

  #runCount() {
    return this.world.main.object.rows("cells").find(({ runCount }) => runCount)?.runCount ?? 0;
  }

  /** Returns how many times pi was asked for a fix. */
  verify(history, shown) {
    const count = (kind) => this.results.filter((each) => each === kind).length;
    const texts = shown.map(({ body }) => body.content);
    const fixes = history.filter(isFix).length;
    ensure(fixes <= count("failed"), () => `pi was asked for ${fixes} fixes after ${count("failed")} failed checks`);
    ensure(!this.hasFixedAfterStop, () => "pi was asked for a fix after Stop");
    let inARow = 0;
    for (const message of history) {
      inARow = isFix(message) ? inARow + 1 : message.tillerId.startsWith("wake-") ? inARow : 0;
      ensure(inARow <= FIX_LIMIT, () => `pi was asked for ${inARow} fixes in a row`);
    }
    const claims = texts.filter((text) => /(^|\n)-# .*✓ Checks passed/.test(text)).length;
    ensure(claims <= count("passed"), () => `${claims} endings say that checks passed, and ${count("passed")} did`);
    ensure(
      !texts.some((text) => text.includes("Checking with")),
      () => "an ending says for ever that it is being checked",
    );
    return fixes;
  }
}
