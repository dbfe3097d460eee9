// Carries out a sequence, with the oracle watching each step.
import { programsEnded } from "./interruptions.ts";
import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { Violation } from "../simulation/violation.ts";
import { generate } from "./generator.ts";
import { readFiles } from "./observe.ts";
import { Oracle } from "./oracle.ts";
import { makeWorld, shell } from "./world.ts";

// These must load after interruptions.ts has registered its hooks.
const { ModelThread } = await import("./thread.ts");
const { openHome } = await import("../../src/host/home.ts");
const { pruneSnapshots } = await import("../../src/features/snapshots/worker/pruning.ts");
const { cleanUpThreads } = await import("../../src/features/worktrees/worker/supervisor.ts");

/** The commands of a sequence can use these: `add FILE LINE TEXT` and `large FILE TEXT`. */
const FUNCTIONS = `add() {
  mkdir -p "$(dirname "$1")"; [ ! -L "$1" ] && touch "$1" || return
  text=$(awk -v at="$2" -v text="$3" 'NR == at { print text } { print } END { if (NR < at) print text }' "$1") && echo "$text" > "$1"
}
large() { echo "$2" > "$1"; dd if=/dev/null of="$1" bs=1048576 seek=11 2> /dev/null; }
`;

class Run {
  log = [];
  #tokens = 0;
  #lastPress = new Map();

  constructor(setup) {
    this.world = makeWorld(setup, openHome);
    this.threads = setup.worktrees.map(
      (hasWorktree, index) => new ModelThread(this.world, String(index + 1), hasWorktree),
    );
    this.oracle = new Oracle(this.world, this.threads);
  }

  /** `run` gets the command with its token. */
  #edit(root, writer, author, command, run, isAnnounced = false) {
    const token = `${author}_${++this.#tokens}`;
    const { prefix, layout } = this.world;
    // These would change the repository that merely contains the folder, or take tiller's home with them.
    if (layout === "untracked" && command.includes("git ")) return;
    const safe = command
      .replaceAll("git add .", "git add . ':!tiller-home'")
      .replace("-qu -- .", "-qu -- . ':!tiller-home'");
    return this.oracle.noteEdit(root, writer, token, isAnnounced, () =>
      run(FUNCTIONS + (prefix ? safe : safe.replaceAll("../web", "web")).replaceAll("TOKEN", token)),
    );
  }

  async #open(thread) {
    if (thread.isOpen) return;
    const before = this.oracle.look();
    await thread.open();
    this.oracle.checkUpkeep(before);
  }

  user(command) {
    return this.#edit(this.world.root, null, "user", command, (script) => shell(this.world.project.folder, script));
  }

  async hand(thread, command) {
    await this.#open(thread);
    await this.#edit(thread.root, null, "user", command, (script) => shell(thread.folder, script));
  }

  async sh(thread, command) {
    await this.#open(thread);
    await this.#edit(thread.root, null, "user", command, (script) => thread.runShell(script), thread.hasWorktree);
  }

  colleague(command) {
    const { colleague, prefix, layout } = this.world;
    const script = `git pull -q; ${command}; git commit -qam Theirs; git push -q`;
    return this.#edit(colleague, null, "colleague", script, (full) =>
      shell(join(colleague, layout === "subfolder" ? prefix : ""), full),
    );
  }

  async tool(thread, command, file) {
    await this.#open(thread);
    if (!thread.isRunning) {
      const before = this.oracle.look();
      await thread.beginRun(`Task ${this.#tokens}`);
      this.oracle.checkUpkeep(before);
      this.oracle.beginTurn(thread);
    }
    const before = readFiles(thread.root);
    await this.#edit(thread.root, thread, `pi${thread.id}`, command, (script) => thread.runTool(script, file));
    this.oracle.noteOnlyCopies(thread, before);
  }

  async end(thread) {
    if (!thread.isRunning) return;
    const start = thread.messages.length;
    await thread.endRun();
    this.oracle.endTurn(thread, thread.messages.slice(start));
  }

  /** Until the session has opened again and taken a snapshot, any edit may count as the turn's. */
  async crash(thread) {
    if (!thread.isRunning) return;
    await thread.close();
    this.oracle.endTurn(thread, []);
    await this.#job(thread, "/diff", "diff", null);
  }

  use(thread, name, crashAfter) {
    if (name === "clean-up")
      return thread.hasWorktree && this.#job(thread, "Clean up", "clean-up:", { text: "", attachment: "" });
    return this.#job(thread, `/${name}`, name, null, crashAfter);
  }

  /** Presses the first of `labels` that a message has. `age` counts the newer messages that have one of them too. */
  async press(thread, labels, age, crashAfter) {
    await this.end(thread);
    const buttonOf = ({ buttons }) => labels.flatMap((label) => buttons.filter((button) => button.label === label))[0];
    const source = thread.messages.filter(buttonOf).at(-1 - age);
    this.#lastPress.set(thread, source && [buttonOf(source).label, buttonOf(source).id, source]);
    await this.again(thread, crashAfter);
  }

  async again(thread, crashAfter) {
    if (this.#lastPress.get(thread)) await this.#job(thread, ...this.#lastPress.get(thread), crashAfter);
  }

  async #job(thread, label, name, source, crashAfter = Infinity) {
    await this.end(thread);
    await this.#open(thread);
    const before = this.oracle.beforeJob(thread);
    const { restorationCount } = thread;
    thread.crashAfter(crashAfter);
    const outcome = await thread.use(name, source);
    if (thread.isOpen) thread.crashAfter(Infinity);
    this.log.push(...(outcome?.posts ?? [{ text: "(crashed)" }]).map(({ text }) => text.replace(/^/gm, "      ")));
    if (outcome) this.oracle.checkJob(thread, label, source, before, outcome);
    else {
      await thread.open();
      if (/^(undo|redo)/.test(name) && restorationCount === thread.restorationCount)
        this.oracle.checkCrashedRestore(thread, before);
      else this.oracle.noteCrashedJob(thread, name, before);
      await this.#job(thread, "/diff", "diff", null);
    }
    if (!existsSync(thread.root)) this.oracle.forgetTurns(thread);
  }

  async housekeeping() {
    for (const thread of this.threads) {
      await this.end(thread);
      await thread.close();
      const record = join(this.world.home.threads, `${thread.id}.json`);
      if (existsSync(record)) utimesSync(record, 0, 0);
    }
    const before = this.oracle.look();
    await cleanUpThreads(this.world.folders, { isInUse: () => false });
    await pruneSnapshots(this.world.home);
    this.oracle.checkUpkeep(before);
    for (const thread of this.threads) if (!existsSync(thread.root)) this.oracle.forgetTurns(thread);
  }
}

/** Returns the oracle's counts, and on a violation its `cause` and a `trace` of all that happened. */
export async function runSequence({ setup, actions }) {
  const run = new Run(setup);
  try {
    for (const action of actions) {
      const [name, ...rest] = action;
      run.log.push(JSON.stringify(action));
      await run[name](...(typeof rest[0] === "number" ? [run.threads[rest[0]], ...rest.slice(1)] : rest));
      for (const thread of run.threads) run.oracle.checkSecrets(thread);
    }
    return { counts: run.oracle.counts };
  } catch (error) {
    const cause = error instanceof Violation ? error.message : error.stack;
    return { counts: {}, cause, trace: [JSON.stringify(setup), ...run.log, `VIOLATION: ${cause}`].join("\n") };
  } finally {
    for (const thread of run.threads) await thread.close();
    await programsEnded();
  }
}

/** Leaves out each action that the violation does not need. */
async function shrink(sequence, failure) {
  const kindOf = ({ cause }) => cause?.replace(/\d+/g, "").slice(0, 24);
  let [{ actions }, last] = [sequence, failure];
  for (let at = actions.length - 1; at >= 0; at--) {
    const result = await runSequence({ ...sequence, actions: actions.toSpliced(at, 1) });
    if (kindOf(result) === kindOf(failure)) [actions, last] = [actions.toSpliced(at, 1), result];
  }
  return last;
}

export async function runSeed(seed, { mayUseSandbox, shrinks = true }) {
  const sequence = generate(seed, mayUseSandbox);
  const result = await runSequence(sequence);
  return result.cause && shrinks ? shrink(sequence, result) : result;
}
