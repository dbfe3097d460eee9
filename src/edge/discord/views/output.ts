/** What a thread shows of pi's work: answers, files, the results of jobs, notices, progress and questions. */
import * as v from "valibot";
import { NO_ACTIVITY, type RecordedEvent } from "../../../protocol/events.ts";
import type { Dialog } from "../../conversation/state/dialogs.ts";
import { recordCell } from "../../conversation/state/record.ts";
import type { Run } from "../../conversation/state/session.ts";
import type { DialogsView, Notice, OutputView, ProgressView } from "../../conversation/view.ts";
import type { Cell } from "../../runtime/ledger.ts";
import type { PostFile } from "../outbox/files.ts";
import { type JobPost, renderAnswer, renderFile } from "../render/answer.ts";
import { type MessageBody, withMention } from "../render/body.ts";
import { dialogFile, renderClosedDialog, renderDialog, type ShownDialog } from "../render/dialog.ts";
import { renderClosedOffer, renderNotice, renderOffer } from "../render/notices.ts";
import { renderProgress, renderRunEnd } from "../render/progress.ts";
import type { ViewContext } from "./context.ts";

const schema = v.object({
  /** The pieces of a job's file that have arrived ahead of its result. */
  upload: v.nullish(v.object({ key: v.string(), pieces: v.number() }), null),
});

/** The posts that are never edited, and the offers to go on. */
export class DiscordOutput implements OutputView {
  readonly #context: ViewContext;
  readonly #state: Cell<v.InferOutput<typeof schema>>;

  constructor(context: ViewContext) {
    this.#context = context;
    this.#state = recordCell(context.ledger, schema);
  }

  postNotice(notice: Notice, mentionId: string | null = null): void {
    for (const body of renderNotice(notice)) this.post(body, mentionId);
  }

  post(body: MessageBody, mentionId: string | null = null): void {
    this.#post(mentionId === null ? body : withMention(mentionId, body));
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
    this.#post(toned(rendered.body), this.#context.outbox.files.storeText(key, answer.text, rendered));
  }

  addFilePiece(session: number, file: Extract<RecordedEvent, { kind: "file" }>): void {
    const { pieces } = file;
    const [entry, piece] = file.at;
    const key = `file:${session}:${entry}`;
    if (pieces > 0) this.#context.outbox.files.storePiece(key, piece, file.base64);
    if (piece < pieces - 1) return;
    const { body, name, fallback } = renderFile(file);
    this.#post(body, pieces > 0 ? { key, pieces, encoding: "base64", name, fallback } : undefined);
  }

  addJobFilePiece(messageId: string, piece: number, base64: string): void {
    const key = `job:${messageId}`;
    this.#context.outbox.files.storePiece(key, piece, base64);
    this.#state.update({ upload: { key, pieces: piece + 1 } });
  }

  discardJobFile(): void {
    this.#context.outbox.files.delete(this.#state.value.upload);
    this.#state.update({ upload: null });
  }

  postJobResult(posts: readonly JobPost[]): void {
    const { upload } = this.#state.value;
    for (const { body, file } of posts)
      this.#post(body, upload && file ? { ...upload, ...file, encoding: "base64" } : undefined);
    if (posts.some(({ file }) => file)) this.#state.update({ upload: null });
    else this.discardJobFile();
  }

  #post(body: MessageBody, file?: PostFile): void {
    this.#context.outbox.add({ to: this.#context.thread, body, file });
  }
}

function progressKey({ id }: Run): string {
  return `run:${id}`;
}

export function progressView(context: ViewContext): ProgressView {
  const { outbox } = context;
  return {
    start(run, status): void {
      const body = renderProgress(run, status, NO_ACTIVITY);
      outbox.add({ key: progressKey(run), to: context.thread, body, lifecycle: "live" });
    },
    update: (run, status, activity) => outbox.edit(progressKey(run), renderProgress(run, status, activity)),
    preview: (run, status, activity) => outbox.preview(progressKey(run), renderProgress(run, status, activity)),
    end: (run, ...ending) => outbox.edit(progressKey(run), renderRunEnd(...ending, run.isSetup), "closed"),
  };
}

function dialogKey({ id }: Dialog): string {
  return `dialog:${id}`;
}

export function dialogsView(context: ViewContext): DialogsView {
  const { outbox, features } = context;
  const shown = (dialog: Dialog): ShownDialog => features.withShownQuestion(dialog);
  return {
    open(dialog): void {
      const key = dialogKey(dialog);
      const overflow = dialogFile(shown(dialog));
      const file = overflow && outbox.files.storeText(key, overflow.text, overflow);
      outbox.add({ key, to: context.thread, body: renderDialog(shown(dialog)), lifecycle: "live", file });
    },
    update: (dialog) => outbox.edit(dialogKey(dialog), renderDialog(shown(dialog))),
    close: (dialog, ending) => outbox.edit(dialogKey(dialog), renderClosedDialog(shown(dialog), ending), "closed"),
  };
}
