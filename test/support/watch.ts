import { EventEmitter } from "node:events";

const GIVE_UP_MS = Number(process.env.TILLER_TEST_PATIENCE ?? 60) * 1000;

/** Waits on events: a condition is looked at again whenever something calls `changed`. */
export class Watch {
  #emitter = new EventEmitter().setMaxListeners(0);

  changed = () => void this.#emitter.emit("change");

  until(condition, describe = () => "") {
    const failure = new Error();
    return new Promise((resolve, reject) => {
      const end = (settle, value) => {
        clearTimeout(timer);
        this.#emitter.off("change", look);
        settle(value);
      };
      const look = () => {
        const value = condition();
        if (value) end(resolve, value);
      };
      const timer = setTimeout(() => {
        failure.message = `Never happened: ${condition}\n${describe()}`;
        end(reject, failure);
      }, GIVE_UP_MS).unref();
      this.#emitter.on("change", look);
      look();
    });
  }
}
