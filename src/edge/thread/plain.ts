/** Plain messages, and second thoughts about them. The Gateway may bring any of these more than once. */
import { CODE, compareIds, type DiscordResult, laterId } from "../discord/requests.ts";
import { notices, pinging } from "../render/notices.ts";
import { renderSettled } from "../render/receipt.ts";
import { accept, putUnsubmitted } from "./inbox.ts";
import { onDeleted, startThread, tryAgain } from "./place.ts";
import { receiptKey } from "./receipts.ts";
import { say } from "./say.ts";
import type { Change, Letter, ThreadState } from "./state.ts";
import { orderStop } from "./stop.ts";
import * as v from "valibot";
import { allAttachments, messageSchema } from "../discord/message.ts";
import { editedAt as editTime, isEmpty, textOf } from "../gateway/sift.ts";

/** A repeat is known by its id among this many. Anything older than all of them is a repeat too. */
const HEARD_KEPT = 200;

export type Heard =
  | {
      readonly kind: "said";
      readonly letter: Letter;
      readonly editedAt: number;
      /** It is in a channel, and this thread is to be started from it. */
      readonly opens: boolean;
      /** Discord left its content out. */
      readonly isWithheld: boolean;
    }
  /** `at` is the time of an edit. */
  | { readonly kind: "changed"; readonly id: string; readonly at: number; readonly change: Change }
  | { readonly kind: "thread-deleted" };

export function hear(thread: ThreadState, heard: Heard): void {
  switch (heard.kind) {
    case "said":
      return onSaid(thread, heard);
    case "changed":
      return onChanged(thread, heard.id, heard.at, heard.change);
    case "thread-deleted":
      return onDeleted(thread);
  }
}

function onSaid(thread: ThreadState, { letter, editedAt, opens, isWithheld }: Extract<Heard, { kind: "said" }>): void {
  const { id, text, attached, quote, plainIn = "" } = letter;
  if (compareIds(id, thread.head.value.heardFloor) <= 0) return;
  if (thread.heard.get(id)) {
    // A repeat can be a later version than the first was.
    if (!isWithheld) onChanged(thread, id, editedAt, { kind: "edit", text, files: attached?.files ?? [] });
    return;
  }
  remember(thread, letter, editedAt);
  tryAgain(thread);
  if (opens) startThread(thread, letter, plainIn, null);
  if (isWithheld) return say(thread, notices.unreadable(id));
  if (text === "" && !attached && !quote) return say(thread, notices.nothingToRead(opens ? undefined : id));
  accept(thread, letter, null);
}

/** If Discord will not show the message, it goes as it is, and the failure of an old link is told. */
export function onRefetched(thread: ThreadState, id: string, result: DiscordResult): void {
  const message = thread.inbox.get(id);
  if (!message) return;
  const parsed = result.kind === "ok" ? v.safeParse(messageSchema, result.json) : null;
  const fetched = parsed?.success && !isEmpty(parsed.output) ? parsed.output : null;
  const fresh = fetched ? allAttachments(fetched, true) : [];
  const files = (message.attached?.files ?? []).map((file) => ({
    ...file,
    url: fresh.find((each) => each.id === file.id)?.url ?? file.url,
  }));
  thread.inbox.put(id, {
    ...message,
    attached: message.attached && { ...message.attached, files },
    fetchedAt: thread.now,
  });

  if (result.kind === "refused" && result.code === CODE.unknownMessage)
    return onChanged(thread, id, 0, { kind: "delete" });
  if (!fetched || message.plainIn === undefined) return;
  const bot = { id: fetched.mentions.find((user) => user.bot)?.id ?? "", roleIds: [] };
  // A forum post's title is the first paragraph of its first message.
  const title = id === message.plainIn ? (message.text.split("\n\n")[0] ?? null) : null;
  const left = files.filter((file) => fresh.some((each) => each.id === file.id));
  onChanged(thread, id, editTime(fetched), { kind: "edit", text: textOf(fetched, bot, title), files: left });
}

function remember(thread: ThreadState, { id, author }: Letter, editedAt: number): void {
  thread.heard.put(id, { id, editedAt, authorId: author.id, wasRead: false });
  thread.head.update({ lastPlainAt: thread.now });
  const all = thread.heard.all();
  if (all.length <= HEARD_KEPT) return;
  for (const old of all.sort((a, b) => compareIds(b.id, a.id)).slice(HEARD_KEPT)) {
    if (thread.inbox.get(old.id)) continue;
    thread.heard.delete(old.id);
    thread.head.update({ heardFloor: laterId(old.id, thread.head.value.heardFloor) });
  }
}

/** An update whose time of edit is not new is a link's preview, or a repeat. */
function onChanged(thread: ThreadState, id: string, at: number, change: Change): void {
  const heard = thread.heard.get(id);
  const editedAt = change.kind === "delete" ? Number.MAX_SAFE_INTEGER : at;
  if (!heard || editedAt <= heard.editedAt) return;
  thread.heard.put(id, { ...heard, editedAt });
  const message = thread.inbox.get(id);
  if (!message) {
    const notice = heard.wasRead ? notices.tooLate(change.kind, id) : change.kind === "edit" && notices.editUnseen(id);
    const body = notice && pinging(heard.authorId, notice);
    // Many messages can be deleted at once.
    const isTold =
      change.kind === "delete" && thread.outbox.all().some((post) => body && post.body.content === body.content);
    if (body && !isTold) say(thread, body);
  } else if (message.state.kind === "submitted") {
    thread.inbox.put(id, { ...message, change });
    orderStop(thread, "recall");
  } else {
    putUnsubmitted(thread, { ...message, change });
    const changed = thread.inbox.get(id);
    if (changed && changed.state.kind !== "waiting" && changed.state.kind !== "submitted") {
      thread.outbox.revise(receiptKey(id), renderSettled(changed, changed.state));
    }
  }
}
