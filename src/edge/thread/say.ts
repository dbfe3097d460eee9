import type { PostFile } from "../outbox/post.ts";
import { renderAnswer, renderFile } from "../render/answer.ts";
import type { Body } from "../render/body.ts";
import { pinging } from "../render/notices.ts";
import type { ThreadState } from "./state.ts";
import type { RecordedEvent } from "../../protocol/events.ts";

export function say(thread: ThreadState, body: Body, file?: PostFile): void {
  thread.outbox.add({ to: { kind: "channel", id: thread.head.value.threadId }, body, file });
}

/** Ends the task with its one ping. */
export function callAuthor(thread: ThreadState, body: Body): void {
  const { task, lastAuthorId } = thread.head.value;
  const authorId = task?.authorId ?? lastAuthorId;
  thread.head.update({ task: null });
  say(thread, authorId === null ? body : pinging(authorId, body));
}

export function sayAnswer(thread: ThreadState, answer: Extract<RecordedEvent, { kind: "answer" }>): void {
  const rendered = renderAnswer(answer);
  if (Array.isArray(rendered)) return rendered.forEach((body) => say(thread, body));
  const key = `answer:${thread.head.value.session}:${answer.at.join(":")}`;
  thread.outbox.stash(key, 0, answer.text);
  say(thread, rendered.body, { key, pieces: 1, encoding: "utf8", name: rendered.name, instead: rendered.instead });
}

export function sayFile(thread: ThreadState, file: Extract<RecordedEvent, { kind: "file" }>): void {
  const { pieces } = file;
  const [entry, piece] = file.at;
  const key = `file:${thread.head.value.session}:${entry}`;
  if (pieces > 0) thread.outbox.stash(key, piece, file.base64);
  if (piece < pieces - 1) return;
  const { body, name, instead } = renderFile(file);
  say(thread, body, pieces > 0 ? { key, pieces, encoding: "base64", name, instead } : undefined);
}
