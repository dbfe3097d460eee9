// A model of the worker's side of a pull request, and the rules that Fix all and Keep it green must keep.
import { FIX_ID_PREFIX } from "../../src/features/pull-requests/contract.ts";
import { ATTEMPT_LIMIT } from "../../src/features/pull-requests/edge/keep-green-decision.ts";
import { ensure } from "./violation.ts";

const PULL = { url: "https://github.com/team/app/pull/1", number: 1, head: "abc", hasWorktree: true };
const CALLER = { person: { id: "1", name: "you" }, isOwner: true };

export class ModelPullRequest {
  #newsCount = 0;
  /** The ids of the presses of Fix it and Fix all. */
  #fixPresses = new Set();
  #isOff = true;
  /** What the Thread has stored since it last stored a request of Keep it green for a fix. */
  #sinceAttempt = null;
  #violation = null;

  constructor(world) {
    this.world = world;
  }

  /** The worker reports a failed check or a review. It repeats an item that it does not know to be stored. */
  sendNews(random) {
    const key = `item${random % 4 === 0 ? this.#newsCount : ++this.#newsCount}`;
    const topic = Number(key.slice(4)) % 3 ? "check-failed" : "comment";
    const data = { ...PULL, key, topic, title: "someone", text: `${topic} ${key}.` };
    this.world.log?.(`the worker reports ${topic} ${key}`);
    this.world.machine.pi?.listener({ kind: "info", event: { kind: "feature", name: "pull-request-news", data } });
  }

  /** Presses one of the buttons with that action, twice if `random` says so. */
  press(action, random) {
    const { discord, thread, threadId, now } = this.world;
    const buttons = discord.messages.flatMap(
      ({ body }) => body.buttons?.filter((each) => each.action === action) ?? [],
    );
    const { target } = action === "keep-green" ? { target: "1" } : (buttons.at(random % buttons.length) ?? {});
    for (let presses = target === undefined ? 0 : 1 + ((random >> 4) % 2); presses > 0; presses--) {
      const id = discord.newId();
      const reply = { applicationId: "2", token: id, at: now };
      this.world.log?.(`you press ${action} ${target}`);
      if (action === "fix") this.#fixPresses.add(id);
      if (action === "keep-green") this.#isOff = false;
      const interaction = { kind: "button", name: action, target, channelId: threadId, reply };
      const body = thread.call((core) => core.runHandler({ ...CALLER, id }, interaction))?.value.body;
      if (body) discord.answer(threadId, id, body);
      if (body?.content.includes("has ended")) this.#isOff = true;
    }
  }

  onStop() {
    this.#isOff = true;
  }

  /** Returns the result of one of its jobs, or undefined for any other job. The pull request stays broken. */
  resultOf(kind) {
    if (kind === "push-fix") return { kind: "pushed", url: PULL.url, start: "abc", head: "abc", files: 1 };
    if (kind === "inspect-pull-request")
      return { kind: "broken", head: "abc", failures: [{ name: "test", text: "not ok" }], base: null };
  }

  onStored(message) {
    const isAttempt = message.id.startsWith(FIX_ID_PREFIX);
    const isPush = message.job?.kind === "push-fix";
    if ((isAttempt || isPush) && this.#isOff) this.#violation ??= "Keep it green went on after it was ended";
    if (isPush) this.#violation ??= this.#findFaultOfPush();
    if (isAttempt) this.#sinceAttempt = [];
    this.#sinceAttempt?.push(message);
  }

  #findFaultOfPush() {
    const [attempt, ...later] = this.#sinceAttempt ?? [];
    const read = new Set(this.world.main.owner.history().map(({ tillerId }) => tillerId));
    // If an extension has taken the request, the worker finds that nothing has changed.
    if (!read.has(attempt?.id) && !this.world.main.hasSwallowed) return "a fix was pushed that pi was never asked for";
    if (later.some(({ job }) => job?.kind === "push-fix")) return "one fix was pushed twice";
    return later.some(({ id, kind }) => kind !== "system" && read.has(id)) ? "a person's task was pushed unseen" : null;
  }

  /** Returns how many fixes the Thread has had pushed. */
  verify(history) {
    ensure(this.#violation === null, () => this.#violation);
    const attempts = history.filter(({ tillerId }) => tillerId.startsWith(FIX_ID_PREFIX));
    for (const [, own] of Map.groupBy(attempts, ({ tillerId }) => tillerId.split("-")[1]))
      ensure(own.length <= ATTEMPT_LIMIT, () => `Keep it green asked for ${own.length} fixes`);
    const quotes = history.flatMap(({ tillerId, content }) => {
      const [item] = /(comment|check-failed) item\d+\./.exec(content) ?? [];
      // Run sends a returned message again under a new label, with its quote.
      const isResent = /^m\d+/.test(content);
      ensure(
        !item || isResent || this.#fixPresses.has(tillerId),
        () => `pi read "${item}", and nobody had asked for that`,
      );
      return item ?? [];
    });
    ensure(new Set(quotes).size === quotes.length, () => `pi was given one item twice: ${quotes}`);
    return [...this.world.stored.values()].filter(({ job }) => job?.kind === "push-fix").length;
  }
}

const withPullRequest = (run) => (world, random, person) => person.canAct && run(world.pullRequest, random);

/** As in actions.ts. Only a schedule with a pull request draws them. */
export const PULL_REQUEST_ACTIONS = {
  pullRequestNews: [20, withPullRequest((pull, random) => pull.sendNews(random))],
  fixReview: [8, withPullRequest((pull, random) => pull.press("fix", random))],
  keepGreen: [12, withPullRequest((pull, random) => pull.press(random % 5 ? "keep-green" : "green-off", random))],
};
