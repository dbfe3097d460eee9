/** The Thread's requests that no session process has been sent yet, in order. */
import type { Stop, Submit } from "../../protocol/frames.ts";

export class RequestQueue {
  #held: (Submit | Stop)[] = [];
  #lastRequest = 0;

  /** The number of the last request that was accepted. */
  get lastRequest(): number {
    return this.#lastRequest;
  }

  get next(): Submit | Stop | undefined {
    return this.#held[0];
  }

  get stops(): Stop[] {
    return this.#held.filter((request) => request.type === "stop");
  }

  /** Returns false for a request that was seen before. The Thread sends unanswered requests again after a reconnect. */
  accept({ requestNumber }: Submit | Stop): boolean {
    if (requestNumber <= this.#lastRequest) return false;
    this.#lastRequest = requestNumber;
    return true;
  }

  hold(request: Submit | Stop): void {
    this.#held.push(request);
  }

  holdFirst(stop: Stop): void {
    this.#held.unshift(stop);
  }

  removeNext(): void {
    this.#held.shift();
  }

  takeAll(): (Submit | Stop)[] {
    return this.#held.splice(0);
  }

  /** Returns the stops, and drops the messages that they take back: all that came before the last of them. */
  takeStops(): Stop[] {
    const taken = this.#held.splice(0, this.#held.findLastIndex(({ type }) => type === "stop") + 1);
    return taken.filter((request) => request.type === "stop");
  }

  /** After a crash, the Thread takes back all that it had submitted, and sends its pending stop again under the same number. */
  reset(): void {
    this.#held = [];
    this.#lastRequest = 0;
  }
}
