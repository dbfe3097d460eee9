/** Who has written in the thread, and who is waiting for pi to finish. */
import * as v from "valibot";
import type { Ledger } from "../../runtime/ledger.ts";
import { RecordPart } from "./record.ts";
import { type MessageContent, personSchema } from "../message.ts";

const schema = v.object({
  /** The bot's owner, as it was when a worker last attached. */
  ownerId: v.nullish(v.string(), null),
  /** This person gets a DM if the bot cannot post in the thread. */
  lastAuthorId: v.nullish(v.string(), null),
  /** The only person who has written to pi in this session, or "several". */
  speakers: v.nullish(v.union([personSchema, v.literal("several")]), null),
  /** A task lasts from the message that starts pi until nothing is left to read. It can span several runs. */
  task: v.nullish(v.object({ authorId: v.string(), since: v.number() }), null),
});
export type Speakers = v.InferOutput<typeof schema>["speakers"];

export class ParticipantsState extends RecordPart<v.InferOutput<typeof schema>> {
  constructor(ledger: Ledger) {
    super(ledger, schema);
  }

  /** The person to notify when pi needs an answer or has finished. */
  get waitingUserId(): string | null {
    return this.value.task?.authorId ?? this.value.lastAuthorId ?? this.value.ownerId;
  }

  setOwner(ownerId: string | null): void {
    this.update({ ownerId });
  }

  /** A machine has an empty id, and cannot be notified. */
  setLastAuthor(lastAuthorId: string): void {
    if (lastAuthorId !== "") this.update({ lastAuthorId });
  }

  /** pi never sees a job, so its author does not become a speaker. */
  addSpeaker({ author, job }: MessageContent): void {
    const { speakers } = this.value;
    const isOnlySpeaker = speakers === null || (speakers !== "several" && speakers.id === author.id);
    if (!job) this.update({ speakers: isOnlySpeaker ? author : "several" });
  }

  clearSpeakers(): void {
    this.update({ speakers: null });
  }

  /** Does nothing if a task is in progress. */
  beginTask(authorId: string, since: number): void {
    if (!this.value.task) this.update({ task: { authorId, since } });
  }

  endTask(): void {
    this.update({ task: null });
  }
}
