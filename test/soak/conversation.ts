// One thread, with a record of what was sent to it, against which its session file is checked.
import { eventually } from "../support/basics.ts";
import { answerTo } from "./model.ts";

/** Whether an error means that Discord would have told the person "The application did not respond". */
export const isUnanswered = ({ name, message }) =>
  name === "TimeoutError" || /^(fetch failed|terminated|The endpoint answered 5)/.test(message);

export class Conversation {
  /** The labels that pi must read, in order. */
  acknowledged = [];
  /** The labels of the commands that got no response. pi may read each of them once. */
  unacknowledged = [];
  isBusy = false;
  hook = null;
  thread;
  #installation;
  #count = 0;

  constructor(name, installation) {
    this.name = name;
    this.#installation = installation;
  }

  /** `send` gets a new label, and returns whether it was acknowledged. Returns the label if so, and otherwise null. */
  async deliver(send) {
    const label = `${this.name} m${this.#count++}`;
    const isAcknowledged = await send(label).catch((error) => (isUnanswered(error) ? false : Promise.reject(error)));
    (isAcknowledged ? this.acknowledged : this.unacknowledged).push(label);
    return isAcknowledged ? label : null;
  }

  open(channel, project) {
    return this.#installation.withoutRestart(() =>
      this.deliver(async (label) => (this.thread = await channel.open(label, { project }))),
    );
  }

  /** Uses a slash command. A deferred response is no acknowledgement, but the receipt that replaces it is. */
  say(text = "", command = "pi") {
    return this.deliver(async (label) => {
      const { program } = this.#installation;
      const receipt = await this.thread.say(`${label} ${text}`.trim(), command);
      await eventually(() => receipt.content !== "" || this.#installation.program !== program);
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
