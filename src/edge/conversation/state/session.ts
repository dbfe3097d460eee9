/** What the Thread knows of pi's session. */
import * as v from "valibot";
import type { Ledger } from "../../runtime/ledger.ts";
import { RecordPart } from "./record.ts";
import {
  type Checkpoint,
  type DoneMessage,
  doneMessageSchema,
  type Position,
  positionSchema,
  type SessionInfo,
  sessionInfoSchema,
  START_POSITION,
} from "../../../protocol/events.ts";

/** A thread that has been idle since before workers reported the sandbox's state does not know that state. */
const knownInfoSchema = v.partial(sessionInfoSchema, ["sandbox"]);
export type KnownSessionInfo = v.InferOutput<typeof knownInfoSchema>;

const schema = v.object({
  /** The number in the name of the session file. */
  session: v.optional(v.number(), 0),
  /** Where in the session file the last recorded event came from. */
  position: v.optional(positionSchema, START_POSITION),
  /** How many entries the file is known to have had. It is 0 until pi has read a message, which creates the file. */
  knownEntries: v.optional(v.number(), 0),
  /** The Thread has forgotten what happened until `at`. By then, pi was done with the messages in `done`. */
  rewound: v.nullish(v.object({ at: v.number(), done: v.array(doneMessageSchema) }), null),
  sessionInfo: v.nullish(knownInfoSchema, null),
  /** `tiller open` has handed the session off to pi's terminal. */
  isInTerminal: v.optional(v.boolean(), false),
  compacting: v.optional(v.boolean(), false),
  /**
   * Set while the submitted message waits because its machine runs as many sessions as it may. It is `unknown` after
   * the socket has gone silent, because the worker may have started the message since without being heard.
   */
  capacityWait: v.nullish(v.picklist(["known", "unknown"]), null),
  /** The message waits for free space on the machine's disk instead. */
  isDiskFull: v.optional(v.boolean(), false),
  /** The message waits for a login to a model provider instead. */
  needsLogin: v.optional(v.boolean(), false),
});

type Shortage = Readonly<Partial<Record<"isDiskFull" | "needsLogin", boolean | undefined>>>;

export class SessionState extends RecordPart<v.InferOutput<typeof schema>> {
  constructor(ledger: Ledger) {
    super(ledger, schema);
  }

  setPosition(position: Position): void {
    this.update({ position });
  }

  setKnownEntries(knownEntries: number): void {
    this.update({ knownEntries });
  }

  /** Takes over the checkpoint's session, unless this one is newer. */
  catchUp({ at, session, position }: Checkpoint, done: DoneMessage[]): void {
    this.update({ rewound: { at, done } });
    if (session >= this.value.session) this.update({ session, position, knownEntries: 0 });
  }

  setInfo(sessionInfo: SessionInfo | null): void {
    this.update({ sessionInfo });
  }

  setInTerminal(isInTerminal: boolean): void {
    this.update({ isInTerminal });
  }

  setCompacting(compacting: boolean): void {
    this.update({ compacting });
  }

  setAtCapacity(isAtCapacity: boolean, { isDiskFull = false, needsLogin = false }: Shortage = {}): void {
    this.update({ capacityWait: isAtCapacity ? "known" : null, isDiskFull, needsLogin });
  }

  /** Does nothing if no message waits for capacity. */
  setCapacityWaitKnown(isKnown: boolean): void {
    if (this.value.capacityWait) this.update({ capacityWait: isKnown ? "known" : "unknown" });
  }

  /** The new number comes from the clock, so that it cannot be that of a file from an earlier edge. */
  startNew(now: number): void {
    const { session, sessionInfo } = this.value;
    this.update({
      session: Math.max(session + 1, now),
      position: START_POSITION,
      knownEntries: 0,
      sessionInfo: sessionInfo && { ...sessionInfo, context: null },
    });
  }
}
