/** Posts that are never edited: pi's answers and files, the results of jobs, and the bot's notices. */
import * as v from "valibot";
import type { RecordedEvent } from "../../../protocol/events.ts";
import type { CompletedJob } from "../../../protocol/jobs.ts";
import { recordCell } from "../../conversation/state/record.ts";
import type { Notice, OutputView } from "../../conversation/view.ts";
import type { Cell } from "../../runtime/ledger.ts";
import type { PostFile } from "../outbox/post.ts";
import { renderJobPosts } from "../registry.ts";
import { renderAnswer, renderFile } from "../render/answer.ts";
import { type MessageBody, withMention } from "../render/body.ts";
import { renderClosedOffer, renderNotice, renderOffer } from "../render/notices.ts";
import type { ViewContext } from "./context.ts";

const schema = v.object({
  /** The pieces of a job's file that have arrived ahead of its result. */
  upload: v.nullish(v.object({ key: v.string(), pieces: v.number() }), null),
});

export class DiscordOutput implements OutputView {
  readonly #context: ViewContext;
  readonly #state: Cell<v.InferOutput<typeof schema>>;

  constructor(context: ViewContext) {
    this.#context = context;
    this.#state = recordCell(context.ledger, schema);
  }

  postNotice(notice: Notice, mentionId: string | null = null): void {
    for (const body of renderNotice(notice)) this.#post(mentionId === null ? body : withMention(mentionId, body));
  }

  postNoticeOnce(notice: Notice, mentionId: string): void {
    const pending = this.#context.outbox.all().map(({ body }) => body.content);
    const bodies = renderNotice(notice).map((body) => withMention(mentionId, body));
    for (const body of bodies) if (!pending.includes(body.content)) this.#post(body);
  }

  postOffer(id: string, notice: Notice, mentionId: string | null): void {
    const { outbox, thread } = this.#context;
    for (const rendered of renderOffer(notice, id)) {
      const body = mentionId === null ? rendered : withMention(mentionId, rendered);
      outbox.add({ key: `offer:${id}`, to: thread, body, lifecycle: "live" });
    }
  }

  closeOffer(id: string): void {
    const post = this.#context.outbox.get(`offer:${id}`);
    if (post) this.#context.outbox.edit(post.key, renderClosedOffer(post.body), "closed");
  }

  postAnswer(session: number, answer: Extract<RecordedEvent, { kind: "answer" }>, isQuiet: boolean = false): void {
    const rendered = renderAnswer(answer);
    const toned = (body: MessageBody): MessageBody => (isQuiet ? { ...body, tone: "quiet" } : body);
    if (Array.isArray(rendered)) return rendered.forEach((body) => this.#post(toned(body)));
    const key = `answer:${session}:${answer.at.join(":")}`;
    this.#post(toned(rendered.body), this.#context.outbox.storeTextFile(key, answer.text, rendered));
  }

  addFilePiece(session: number, file: Extract<RecordedEvent, { kind: "file" }>): void {
    const { pieces } = file;
    const [entry, piece] = file.at;
    const key = `file:${session}:${entry}`;
    if (pieces > 0) this.#context.outbox.storePiece(key, piece, file.base64);
    if (piece < pieces - 1) return;
    const { body, name, fallback } = renderFile(file);
    this.#post(body, pieces > 0 ? { key, pieces, encoding: "base64", name, fallback } : undefined);
  }

  addJobFilePiece(messageId: string, piece: number, base64: string): void {
    const key = `job:${messageId}`;
    this.#context.outbox.storePiece(key, piece, base64);
    this.#state.update({ upload: { key, pieces: piece + 1 } });
  }

  discardJobFile(): void {
    this.#context.outbox.deletePieces(this.#state.value.upload);
    this.#state.update({ upload: null });
  }

  postJobResult(job: CompletedJob): void {
    const { upload } = this.#state.value;
    const posts = renderJobPosts(job);
    for (const { body, file } of posts)
      this.#post(body, upload && file ? { ...upload, ...file, encoding: "base64" } : undefined);
    if (posts.some(({ file }) => file)) this.#state.update({ upload: null });
    else this.discardJobFile();
  }

  #post(body: MessageBody, file?: PostFile): void {
    this.#context.outbox.add({ to: this.#context.thread, body, file });
  }
}
