import { EventEmitter } from "node:events";

/** TILLER_TEST_TIMEOUT is how many seconds a test waits for a condition before it fails. */
export const WAIT_TIMEOUT_MS = Number(process.env.TILLER_TEST_TIMEOUT ?? 60) * 1000;

/** Waits on events: each condition is checked again whenever something calls `changed`. */
export class Watch {
  #emitter = new EventEmitter().setMaxListeners(0);

  changed = () => void this.#emitter.emit("change");

  until(condition, describe = () => "") {
    const failure = new Error();
    return new Promise((resolve, reject) => {
      const end = (settle, value) => {
        clearTimeout(timer);
        this.#emitter.off("change", check);
        settle(value);
      };
      const check = () => {
        const value = condition();
        if (value) end(resolve, value);
      };
      const timer = setTimeout(() => {
        failure.message = `Never happened: ${condition}\n${describe()}`;
        end(reject, failure);
      }, WAIT_TIMEOUT_MS).unref();
      this.#emitter.on("change", check);
      check();
    });
  }
}
