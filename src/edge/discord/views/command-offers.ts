/** The post that offers to run a typed command, with its one button. */
import type { CommandOffer } from "../../conversation/state/command-offers.ts";
import type { CommandOffersView } from "../../conversation/view.ts";
import { clipLine } from "../../../protocol/text.ts";
import { type MessageBody, quietMessage } from "../render/body.ts";
import { escapeLine, inlineCode } from "../render/format.ts";
import type { ViewContext } from "./context.ts";

function keyOf({ id }: CommandOffer): string {
  return `command-offer:${id}`;
}

function render({ id, name, isPlain }: CommandOffer, more: string): MessageBody {
  const content = `-# pi read ${inlineCode(`/${name}`, 100)} as text, not as a command.${more}`;
  return { ...quietMessage(content), replyTo: isPlain ? id : undefined };
}

export function commandOffersView(context: ViewContext): CommandOffersView {
  const { outbox } = context;
  return {
    open(offer): void {
      const button = { action: "invoke", target: offer.id, label: clipLine(`Run ${offer.text}`, 38) } as const;
      const body = { ...render(offer, ""), buttons: [button] };
      outbox.add({ key: keyOf(offer), to: context.thread, body, lifecycle: "live" });
    },
    close(offer, by): void {
      const ending = by === null ? " Use `/run` for that." : ` Sent as one below · ${escapeLine(by, 64)}`;
      outbox.edit(keyOf(offer), render(offer, ending), "closed");
    },
  };
}
