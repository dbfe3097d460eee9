/** A channel's messages. Only one of them is a tab stop, and the arrow keys move the focus between them. */
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { MessageView } from "../../view.ts";
import { usePage } from "../context.ts";
import { Welcome } from "./hints.tsx";
import { Message } from "./message.tsx";
import { ThreadCard } from "./message-parts.tsx";

const AT_END_PX = 60;

interface Props {
  readonly editing: string | null;
  readonly onEdit: (messageId: string | null) => void;
  readonly onReply: (messageId: string) => void;
}

export function MessageList({ editing, onEdit, onReply }: Props): JSX.Element {
  const { view, channel, messages } = usePage();
  const [focused, setFocused] = useState<string | null>(null);
  const [selected, setSelected] = useState<string | null>(null);
  const scroller = useRef<HTMLDivElement>(null);
  const scrollState = useRef({ isAtEnd: true, top: 0 });
  const tabStop = messages.find(({ id }) => id === focused) ?? messages.at(-1);

  // Keeps the list scrolled to the bottom when messages, images or the composer change size after rendering.
  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box) return undefined;
    const observer = new ResizeObserver(() => scrollState.current.isAtEnd && box.scrollTo(0, box.scrollHeight));
    for (const element of [box, ...box.children]) observer.observe(element);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    scrollState.current.isAtEnd = true;
    scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  }, [messages.findLast(({ isMine }) => isMine)?.id]);

  const onScroll = ({ currentTarget: box }: { currentTarget: HTMLElement }): void => {
    const isNearEnd = box.scrollHeight - box.scrollTop - box.clientHeight < AT_END_PX;
    // The list stops following the bottom only when the user scrolls up, not when new content makes it taller.
    scrollState.current = {
      isAtEnd: isNearEnd || (scrollState.current.isAtEnd && box.scrollTop >= scrollState.current.top),
      top: box.scrollTop,
    };
  };

  return (
    <div class="messages" ref={scroller} onScroll={onScroll} tabIndex={-1}>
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
            />
          ))}
        </div>
      </div>
    </div>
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
