/**
 * A channel's messages, and where their list is scrolled to. Only one of them is a tab stop, and the arrow keys move the
 * focus between them.
 */
import type { JSX, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { MessageView } from "../../view.ts";
import { usePage } from "../context.ts";
import { Icon } from "../icon.tsx";
import { Welcome } from "./hints.tsx";
import { ThreadCard } from "./message-parts.tsx";
import { Message } from "./message.tsx";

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

const AT_END_PX = 60;
/** A message counts as seen once this much of it is visible, or all of it. */
const SEEN_PX = 40;

interface Scrolling {
  /** For the element that scrolls. Each message in it is an element with a `data-id`. */
  readonly ref: RefObject<HTMLDivElement | null>;
  readonly onScroll: () => void;
  /** The user has pressed a button of this message. If its text then changes, it is shown from its start. */
  readonly onPress: (messageId: string) => void;
  /** Scrolls to the first message that arrived or changed below the visible part. Null if there is none. */
  readonly showUnseen: (() => void) | null;
}

function useScrolling(messages: readonly MessageView[]): Scrolling {
  const ref = useRef<HTMLDivElement>(null);
  const position = useRef({ isAtEnd: true, top: 0 });
  const pressedId = useRef<string | null>(null);
  const rendered = useRef(messages);
  const [unseenIds, setUnseenIds] = useState<readonly string[]>([]);

  /** How far the message's start is below the top of the visible part. */
  const offsetOf = (id: string): number | null => {
    const element = ref.current?.querySelector(`[data-id="${id}"]`);
    return element && ref.current
      ? element.getBoundingClientRect().top - ref.current.getBoundingClientRect().top
      : null;
  };
  const showFromStart = (id: string): void => {
    const box = ref.current;
    box?.scrollBy(0, offsetOf(id) ?? 0);
    if (box) position.current = { isAtEnd: distanceToEnd(box) < 1, top: box.scrollTop };
  };
  const updateUnseen = (changedIds: readonly string[]): void => {
    const isBelow = (id: string): boolean =>
      !position.current.isAtEnd && (offsetOf(id) ?? 0) > (ref.current?.clientHeight ?? 0) - SEEN_PX;
    const ids = messages.map(({ id }) => id).filter((id) => unseenIds.includes(id) || changedIds.includes(id));
    const below = ids.filter(isBelow);
    if (below.join() !== unseenIds.join()) setUnseenIds(below);
  };

  // Keeps the list scrolled to the bottom when messages, images or the composer change size after rendering.
  useLayoutEffect(() => {
    const box = ref.current;
    if (!box) return undefined;
    const observer = new ResizeObserver(() => position.current.isAtEnd && box.scrollTo(0, box.scrollHeight));
    for (const element of [box, ...box.children]) observer.observe(element);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const before = new Map(rendered.current.map((message) => [message.id, message]));
    rendered.current = messages;
    const changedIds = messages.filter(({ id, content }) => before.get(id)?.content !== content).map(({ id }) => id);
    const pressed = pressedId.current;
    if (messages.some((message) => isOwnAction(message) && !isOwnAction(before.get(message.id)))) {
      pressedId.current = null;
      position.current.isAtEnd = true;
      ref.current?.scrollTo(0, ref.current.scrollHeight);
    } else if (pressed !== null && changedIds.includes(pressed)) {
      pressedId.current = null;
      if (position.current.isAtEnd) ref.current?.scrollTo(0, ref.current.scrollHeight);
      if ((offsetOf(pressed) ?? 0) < 0) showFromStart(pressed);
    }
    updateUnseen(changedIds);
  }, [messages]);

  const [firstUnseenId] = unseenIds;
  return {
    ref,
    onScroll(): void {
      const box = ref.current;
      const { isAtEnd, top } = position.current;
      if (!box || box.scrollTop === top) return;
      // The list stops following the bottom only when the user scrolls up, not when new content makes it taller.
      position.current = {
        isAtEnd: distanceToEnd(box) < AT_END_PX || (isAtEnd && box.scrollTop >= top),
        top: box.scrollTop,
      };
      updateUnseen([]);
    },
    onPress: (messageId) => void (pressedId.current = messageId),
    showUnseen:
      firstUnseenId === undefined
        ? null
        : () => {
            showFromStart(firstUnseenId);
            updateUnseen([]);
          },
  };
}

function distanceToEnd(box: HTMLElement): number {
  return box.scrollHeight - box.scrollTop - box.clientHeight;
}

/** The user wrote it, or it is the response to the user's command. */
function isOwnAction(message: MessageView | undefined): boolean {
  return message !== undefined && (message.isMine || message.command !== null);
}
