/** Whether a thread is planning, and which of its answers can be approved. */
import * as v from "valibot";
import type { MessageContent } from "../../../edge/conversation/message.ts";
import { RecordPart } from "../../../edge/conversation/state/record.ts";
import type { FeatureThread } from "../../../edge/discord/feature.ts";

const planningSchema = v.object({
  /** `/clear` starts a new session, which is not planning. */
  session: v.number(),
  /** The message that pi read last. Its answer is the plan, and the plan's buttons carry this id. */
  messageId: v.string(),
  /** The plan is `due` until pi is idle, then `open` to be approved. It is `withdrawn` if pi gave none, or it was undone. */
  stage: v.picklist(["due", "open", "withdrawn"]),
});
type Planning = v.InferOutput<typeof planningSchema>;

const schema = v.object({ planning: v.nullish(planningSchema, null) });

/** True if the message starts planning, and false if it ends it. Most messages do neither. */
export function planOptionOf({ options }: Pick<MessageContent, "options">): boolean | undefined {
  return options?.plan;
}

export class Plans extends RecordPart<v.InferOutput<typeof schema>> {
  readonly #session: FeatureThread["session"];

  constructor({ engine, session }: FeatureThread) {
    super(engine.ledger, schema);
    this.#session = session;
  }

  /** Null unless the thread is planning. */
  get current(): Planning | null {
    const { planning } = this.value;
    return planning?.session === this.#session.value.session ? planning : null;
  }

  onRead(message: MessageContent): void {
    const willPlan = planOptionOf(message) ?? this.current !== null;
    if (willPlan)
      this.update({ planning: { session: this.#session.value.session, messageId: message.id, stage: "due" } });
    else if (this.value.planning) this.update({ planning: null });
  }

  setStage(stage: Planning["stage"]): void {
    if (this.current) this.update({ planning: { ...this.current, stage } });
  }
}

/** Whether pi may not change files once it has read these messages. By default, they are all that it has yet to read. */
export function isPlanning(thread: FeatureThread, unread: readonly MessageContent[] = thread.inbox.unread()): boolean {
  return unread.flatMap((message) => planOptionOf(message) ?? []).at(-1) ?? thread.use(Plans).current !== null;
}

/** Returns why a job that hands its conflicts to pi must not be stored now, or null if it may. */
export function findMergeRefusal(thread: FeatureThread): string | null {
  return isPlanning(thread)
    ? "Nothing is merged while pi only plans, because it could not resolve a conflict. Approve the plan first."
    : null;
}
