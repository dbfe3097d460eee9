/** The parts shown below a message: attachments, reactions, and the thread that was started from it. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { describeSize } from "../../../protocol/text.ts";
import type { ChannelView, FileView, MessageView } from "../../view.ts";
import { usePage } from "../context.ts";
import { Icon } from "../icon.tsx";
import { apiUrl } from "../api.ts";

export interface MessageRef {
  readonly channelId: string;
  readonly messageId: string;
}

const RECEIPTS: Readonly<Record<string, string>> = {
  "⏳": "Stored, and waiting for pi",
  "✅": "Read by pi",
  "↩️": "Returned unread",
  "⚠️": "Failed",
};

export function Attachment({ file: { id, name, size } }: { readonly file: FileView }): JSX.Element {
  const [isImage, setImage] = useState(/\.(png|jpe?g|gif|webp)$/i.test(name));
  const source = apiUrl(`files/${id}`);
  return (
    <a class={isImage ? "image" : "card"} href={source} download={name}>
      {isImage ? (
        <img src={source} alt={name} onError={() => setImage(false)} />
      ) : (
        <>
          <Icon name="file" />
          <span>
            {name} <small>{describeSize(size)}</small>
          </span>
        </>
      )}
    </a>
  );
}

export function Reactions(props: {
  readonly messageRef: MessageRef;
  readonly reactions: MessageView["reactions"];
}): JSX.Element {
  const { dispatch } = usePage();
  return (
    <div class="row">
      {props.reactions.map(({ emoji, byBot, byMe }) => (
        <button
          key={emoji}
          class="reaction"
          title={byBot ? RECEIPTS[emoji] : undefined}
          aria-pressed={byMe}
          onClick={() => void dispatch({ kind: "react", ...props.messageRef, emoji })}
        >
          {emoji} {Number(byBot) + Number(byMe)}
        </button>
      ))}
    </div>
  );
}

export function ThreadCard({ thread: { id, name, messages } }: { readonly thread: ChannelView }): JSX.Element {
  const { open } = usePage();
  return (
    <button class="card" onClick={() => open(id)}>
      <Icon name="thread" />
      <span>
        {name} <small>{messages.length === 1 ? "1 message" : `${messages.length} messages`} ›</small>
      </span>
    </button>
  );
}
