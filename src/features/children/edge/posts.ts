/** A parent's three posts that are edited in place: its children, those that wait to be confirmed, and the offer to stop them. */
import type { FeatureThread } from "../../../edge/discord/feature.ts";
import { type MessageBody, quietMessage, withMention } from "../../../edge/discord/render/body.ts";
import { escapeInvisible } from "../../../edge/discord/render/format.ts";
import type { Post } from "../../../edge/discord/outbox/post.ts";
import { type Child, isUnfinished } from "./family.ts";
import { fitsProposal, renderChildren, renderProposal, renderStopOffer } from "./render.ts";

type Kind = "list" | "proposal" | "stop";

export class ChildPosts {
  readonly #thread: FeatureThread;

  constructor(thread: FeatureThread) {
    this.#thread = thread;
  }

  show(children: readonly Child[]): void {
    const { participants } = this.#thread;
    this.#set("list", renderChildren(children));
    const proposed = children.filter(({ phase }) => phase === "proposed");
    const mentionId = proposed[0]?.origin.authorId || participants.waitingUserId;
    if (proposed.length === 0)
      this.#close("proposal", "-# pi asked to start threads. The list shows what became of them.");
    else this.#set("proposal", mentionId ? withMention(mentionId, renderProposal(proposed)) : renderProposal(proposed));
    if (!children.some(isUnfinished)) this.closeStopOffer();
  }

  /** Whoever confirms a child must be able to read all that it will be told. */
  showLongPrompt({ id, number, prompt }: Child): void {
    if (fitsProposal(prompt)) return;
    const { outbox, channel } = this.#thread;
    const [key, text] = [`children-prompt:${id}`, `-# The whole prompt for child ${number}`];
    const fallback = `${text} could not be attached: give the bot "Attach Files".`;
    const file = outbox.files.storeText(key, escapeInvisible(prompt), { name: `child-${number}.txt`, fallback });
    outbox.add({ key, to: { kind: "channel", id: channel.value.threadId }, body: quietMessage(text), file });
  }

  /** The next `show` posts the list anew. */
  moveList(): void {
    this.#close("list", "-# The list of child threads has moved down.");
  }

  offerStop(unfinished: readonly Child[]): void {
    this.closeStopOffer();
    this.#set("stop", renderStopOffer(unfinished));
  }

  closeStopOffer(): void {
    this.#close("stop", "-# Stop left the child threads running. The list shows what became of them.");
  }

  /** A closed post stays in the outbox until Discord shows its last edit, so each post needs a key of its own. */
  #find(kind: Kind): Post | undefined {
    const isOpen = ({ key, lifecycle }: Post): boolean => lifecycle === "live" && key.startsWith(`children-${kind}:`);
    return this.#thread.outbox.all().find(isOpen);
  }

  #set(kind: Kind, body: MessageBody): void {
    const { outbox, channel, now } = this.#thread;
    const post = this.#find(kind);
    if (post) return outbox.edit(post.key, body);
    const key = `children-${kind}:${now}:${outbox.all().at(-1)?.seq}`;
    outbox.add({ key, to: { kind: "channel", id: channel.value.threadId }, body, lifecycle: "live" });
  }

  #close(kind: Kind, text: string): void {
    const post = this.#find(kind);
    if (post) this.#thread.outbox.edit(post.key, quietMessage(text), "closed");
  }
}
