/** Since when each user and role has been allowed. What someone wrote before that was a stranger's, however late it arrives. */
import * as v from "valibot";
import type { Engine } from "../../runtime/engine.ts";
import { compareIds } from "../../runtime/ids.ts";
import type { Cell } from "../../runtime/ledger.ts";
import type { AllowList } from "../access/allow-list.ts";
import { snowflakeAt } from "../api/snowflake.ts";

/** For each id, the id of the first message that counts. It is null until the list was first seen. */
const schema = v.object({ since: v.nullish(v.record(v.string(), v.string()), null) });

export class AccessHistory {
  readonly #engine: Engine;
  readonly #current: () => AllowList;
  readonly #state: Cell<v.InferOutput<typeof schema>>;

  constructor(engine: Engine, current: () => AllowList) {
    this.#engine = engine;
    this.#current = current;
    this.#state = engine.ledger.cell("access", schema);
  }

  /** Call this in every step. */
  refresh(): void {
    const { users, roles } = this.#current();
    const { since: known } = this.#state.value;
    const ids = [...new Set([...users, ...roles])];
    if (known && ids.length === Object.keys(known).length && ids.every((id) => id in known)) return;
    const first = known ? String(snowflakeAt(this.#engine.now)) : "0";
    this.#state.update({ since: Object.fromEntries(ids.map((id) => [id, known?.[id] ?? first])) });
  }

  /** Those who are allowed now, and already were when that message was written. */
  allowedFor(messageId: string): AllowList {
    const { users, roles } = this.#current();
    const wasAllowed = (id: string): boolean => compareIds(this.#state.value.since?.[id] ?? "0", messageId) <= 0;
    return { users: users.filter(wasAllowed), roles: roles.filter(wasAllowed) };
  }
}
