/** Asks a machine for autocomplete choices. Nothing is stored: a question that is lost is asked at the next key. */
import * as v from "valibot";
import { choicesSchema } from "../../protocol/choices.ts";
import type { HubFrame, MachineFrame } from "../../protocol/control.ts";
import type { Choice } from "../../protocol/choices.ts";
import type { Query } from "../../protocol/queries.ts";

/** Autocomplete cannot be deferred, so this leaves time to answer with nothing. */
const WAIT_MS = 1_700;

export class Suggestions {
  readonly #send: (machineId: string, frame: HubFrame) => void;
  readonly #awaited = new Map<string, (choices: Choice[]) => void>();
  #number = 0;

  constructor(send: (machineId: string, frame: HubFrame) => void) {
    this.#send = send;
  }

  async ask(machineId: string, query: Query): Promise<Choice[]> {
    const number = (this.#number = Math.max(this.#number + 1, Date.now()));
    const { promise, resolve } = Promise.withResolvers<Choice[]>();
    const timer = setTimeout(() => resolve([]), WAIT_MS);
    this.#awaited.set(`${machineId} ${number}`, resolve);
    this.#send(machineId, { type: "query", number, query });
    const choices = await promise;
    clearTimeout(timer);
    this.#awaited.delete(`${machineId} ${number}`);
    return choices;
  }

  hear(machineId: string, frame: MachineFrame): void {
    if (frame.type === "unknown") return;
    const { number, queryResult } = frame;
    const choices = v.is(choicesSchema, queryResult) ? queryResult : [];
    this.#awaited.get(`${machineId} ${number}`)?.(choices);
  }
}
