// One thread, with a record of what was sent to it, against which its session file is checked.
import { eventually, readSessionHistory } from "../support/basics.ts";
import { repoAt } from "../support/repo.ts";
import { answerTo } from "./model.ts";
import { LEAVE_WORK } from "./project.ts";

/** Whether an error means that Discord would have told the person "The application did not respond". */
export const isUnanswered = ({ name, message }) =>
  name === "TimeoutError" || /^(fetch failed|terminated|The endpoint answered 5)/.test(message);

export class Conversation {
  /** The labels that pi must read, in order. */
  acknowledged = [];
  /** The labels of the commands that got no response. pi may read each of them once. */
  unacknowledged = [];
  /** The conversations of its child threads, in order, and those of them that were merged into it. */
  children = [];
  merged = [];
  failedChecks = 0;
  /** Whether its first message was `LEAVE_WORK`. */
  hasDraft = false;
  isBusy = false;
  hook = null;
  thread;
  #installation;
  #count = 0;

  constructor(name, machine, installation) {
    this.name = name;
    this.machine = machine;
    this.#installation = installation;
  }

  get worktree() {
    return repoAt(this.machine.worktreeOf(this.thread));
  }

  get history() {
    return readSessionHistory(this.machine.home, this.thread.id);
  }

  /** What pi's tools have returned. */
  get outputs() {
    return this.history.flatMap(({ role, text }) => (role === "toolResult" ? text : []));
  }

  /** The labels that a command has added to the thread's file, and said so. */
  get appended() {
    return this.outputs.flatMap((text) => /^appended (.*)/m.exec(text)?.[1] ?? []);
  }

  /** `send` gets a new label, and returns whether it was acknowledged. Returns the label if so, and otherwise null. */
  async deliver(send) {
    const label = `${this.name} m${this.#count++}`;
    const isAcknowledged = await send(label).catch((error) => (isUnanswered(error) ? false : Promise.reject(error)));
    (isAcknowledged ? this.acknowledged : this.unacknowledged).push(label);
    return isAcknowledged ? label : null;
  }

  /** `onOpened` is called with the thread, before pi has answered. */
  open(channel, onOpened) {
    return this.#installation.withoutRestart(async () => {
      const { project } = this.machine;
      const open = async (label) => (this.thread = await channel.open(`${label} $ ${LEAVE_WORK}`, { project }));
      const label = await this.deliver(open);
      if (label) await onOpened?.(this.thread);
      await this.answered(label);
      this.hasDraft = true;
    });
  }

  /** Uses a slash command. A deferred response is no acknowledgement, but the receipt that replaces it is. */
  say(text = "", command = "pi") {
    return this.deliver(async (label) => {
      const { laptop } = this.#installation;
      const { program } = laptop;
      const receipt = await this.thread.say(`${label} ${text}`.trim(), command);
      await eventually(() => receipt.content !== "" || laptop.program !== program);
      return receipt.content.includes("\n-# ");
    });
  }

  /** Writes a plain message, and waits for its reaction, so that a later command cannot overtake it. */
  write(text = "") {
    return this.deliver(async (label) => {
      const message = this.thread.write(`${label} ${text}`.trim());
      return this.thread.until(() => message.reactions.size > 0);
    });
  }

  async answered(label) {
    if (label) await this.thread.waitForIdle(answerTo(label));
  }
}
