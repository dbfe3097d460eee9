/** What a thread shows of pi's work: answers, files, the results of jobs, notices, progress and questions. */
import * as v from "valibot";
import { NO_ACTIVITY, type RecordedEvent } from "../../../protocol/events.ts";
import type { InboxMessage } from "../../conversation/message.ts";
import type { Dialog } from "../../conversation/state/dialogs.ts";
import { recordCell } from "../../conversation/state/record.ts";
import type { Run } from "../../conversation/state/session.ts";
import type { AnswerOptions, DialogsView, Notice, OutputView, ProgressView } from "../../conversation/view.ts";
import type { Cell } from "../../runtime/ledger.ts";
import type { PostFile } from "../outbox/files.ts";
import { type JobPost, renderAnswer, renderFile } from "../render/answer.ts";
import { CONTENT_LIMIT, type MessageBody, withMention } from "../render/body.ts";
import { dialogFile, renderClosedDialog, renderDialog, type ShownDialog } from "../render/dialog.ts";
import { formatPerson } from "../render/format.ts";
import { renderClosedOffer, renderNotice, renderOffer } from "../render/notices.ts";
import { renderProgress, renderRunEnd, RUN_WITHDRAWN, runEndButtons } from "../render/progress.ts";
import { markStatus } from "../render/receipt.ts";
import type { ViewContext } from "./context.ts";
import { Ending } from "./ending.ts";
import { receiptKey } from "./receipts.ts";

/** For about this long after pressing a button, a person is still looking at its receipt. */
const WATCHED_MS = 30_000;

const schema = v.object({
  /** The pieces of a job's file that have arrived ahead of its result. */
  upload: v.nullish(v.object({ key: v.string(), pieces: v.number() }), null),
});

/** Answers, files, notices and the results of jobs, and the offers to go on. */
export class DiscordOutput implements OutputView {
  readonly ending: Ending;
  readonly #context: ViewContext;
  readonly #state: Cell<v.InferOutput<typeof schema>>;

  constructor(context: ViewContext) {
    this.#context = context;
    this.ending = new Ending(context);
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

  postAnswer(
    session: number,
    answer: Extract<RecordedEvent, { kind: "answer" }>,
    { isQuiet, ending }: AnswerOptions,
  ): void {
    const rendered = renderAnswer(answer);
    const key = `answer:${session}:${answer.at.join(":")}`;
    const file = Array.isArray(rendered) ? undefined : this.#context.outbox.files.storeText(key, answer.text, rendered);
    const bodies = Array.isArray(rendered) ? rendered : [rendered.body];
    for (const [index, each] of bodies.entries()) {
      const body: MessageBody = isQuiet ? { ...each, tone: "quiet" } : each;
      if (ending && index === bodies.length - 1) this.ending.open(ending.runId, ending.mentionId, body, file);
      else this.#post(body, file);
    }
  }

  closeEnding(exceptRunId: number | null): void {
    this.ending.close(exceptRunId);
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

  /** The first post of a button's result replaces that button's receipt, if nothing has come between them. */
  postJobResult(posts: readonly JobPost[], message: InboxMessage, status: string): void {
    const { outbox, now } = this.#context;
    const { upload } = this.#state.value;
    const receipt = outbox.get(receiptKey(message.id));
    // An edit notifies nobody, so a result that took long is posted anew.
    const isFresh = message.isFromButton && receipt && outbox.isLatest(receipt) && now - message.storedAt < WATCHED_MS;
    for (const [index, { body, file: named }] of posts.entries()) {
      const file = upload && named ? ({ ...upload, ...named, encoding: "base64" } as const) : undefined;
      const line = `\n-# ${markStatus(status)} · ${formatPerson(message.author)}`;
      const fits = Math.max(body.content.length, file?.fallback.length ?? 0) + line.length <= CONTENT_LIMIT;
      if (index > 0 || !isFresh || !fits || body.pageButtons) this.#post(body, file);
      else {
        const attached = file && { ...file, fallback: file.fallback + line };
        outbox.edit(receipt.key, { ...body, content: body.content + line }, "result", attached);
      }
    }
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
    end(run, end): void {
      const buttons = runEndButtons.valuesIn(context.features).flatMap((buttonsFor) => buttonsFor(run, end));
      outbox.edit(progressKey(run), { ...renderRunEnd(end), buttons }, "closed");
    },
    withdraw: (run) => outbox.edit(progressKey(run), RUN_WITHDRAWN, "closed"),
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
