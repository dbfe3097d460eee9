/** A channel's messages. Only one of them is a tab stop, and the arrow keys move the focus between them. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { MessageView } from "../../view.ts";
import { usePage } from "../context.ts";
import { Icon } from "../icon.tsx";
import { Welcome } from "./hints.tsx";
import { Message } from "./message.tsx";
import { ThreadCard } from "./message-parts.tsx";
import { useScrolling } from "./scrolling.ts";

interface Props {
  readonly editing: string | null;
  readonly onEdit: (messageId: string | null) => void;
  readonly onReply: (messageId: string) => void;
}

export function MessageList({ editing, onEdit, onReply }: Props): JSX.Element {
  const { view, channel, messages } = usePage();
  const [focused, setFocused] = useState<string | null>(null);
  const [selected, setSelected] = useState<string | null>(null);
  const { ref, onScroll, onPress, showUnseen } = useScrolling(messages);
  const tabStop = messages.find(({ id }) => id === focused) ?? messages.at(-1);

  return (
    <>
      <div class="messages" ref={ref} onScroll={onScroll} tabIndex={-1}>
        <div>
          {channel.kind !== "thread" && (channel.kind !== "dm" || messages.length === 0) && <Welcome />}
          {channel.kind === "forum" &&
            view.channels.map((post) => post.parentId === channel.id && <ThreadCard key={post.id} thread={post} />)}
          <div role="log" aria-label="Messages" onKeyDown={moveFocus}>
            {messages.map((message, at) => (
              <Message
                key={message.id}
                message={message}
                channelId={channel.messages.includes(message) ? channel.id : (channel.parentId ?? "")}
                isGrouped={isGrouped(messages[at - 1], message)}
                isTabStop={message === tabStop}
                isEditing={message.id === editing}
                onFocus={(has) => setFocused(has ? message.id : null)}
                isSelected={message.id === selected}
                onSelect={(is) => setSelected(is ? message.id : null)}
                onEdit={onEdit}
                onReply={onReply}
                onPress={() => onPress(message.id)}
              />
            ))}
          </div>
        </div>
      </div>
      <div class="unseen" role="status">
        {showUnseen && (
          <button onClick={showUnseen}>
            New messages below <Icon name="down" />
          </button>
        )}
      </div>
    </>
  );
}

/** Whether the message is grouped under the previous message's author line. */
function isGrouped(before: MessageView | undefined, message: MessageView): boolean {
  const standsAlone = message.replyTo !== null || message.command !== null || message.isPrivate;
  return before?.isMine === message.isMine && !before.isPrivate && !standsAlone && message.at - before.at < 300_000;
}

function moveFocus(event: KeyboardEvent): void {
  const { target, key } = event;
  if (!(target instanceof HTMLElement) || !target.matches("article") || !/^Arrow(Up|Down)$/.test(key)) return;
  event.preventDefault();
  const next = key === "ArrowUp" ? target.previousElementSibling : target.nextElementSibling;
  if (next instanceof HTMLElement) next.focus();
}
