/** Renders one chat message. */
import type { JSX } from "preact";
import type { MessageView } from "../../view.ts";
import { focusComposer, usePage } from "../context.ts";
import { Avatar } from "../icon.tsx";
import { Excerpt, Markdown } from "../markdown/markdown.tsx";
import { toEditableText } from "../markdown/widgets.tsx";
import { Components } from "./components.tsx";
import { Editor } from "./editor.tsx";
import { Attachment, Reactions, ThreadCard } from "./message-parts.tsx";
import { Toolbar } from "./toolbar.tsx";

interface Props {
  readonly message: MessageView;
  /** The channel that contains the message. For a thread's starter message, that is the parent channel. */
  readonly channelId: string;
  readonly isGrouped: boolean;
  readonly isTabStop: boolean;
  readonly isEditing: boolean;
  /** The message was tapped. On a phone, that is what shows its toolbar. */
  readonly isSelected: boolean;
  readonly onSelect: (isSelected: boolean) => void;
  readonly onFocus: (hasFocus: boolean) => void;
  readonly onEdit: (messageId: string | null) => void;
  readonly onReply: (messageId: string) => void;
  /** One of its buttons or menus was used. */
  readonly onPress: () => void;
}

export function Message(props: Props): JSX.Element {
  const { message, channelId, isGrouped, isTabStop, isEditing, isSelected, onSelect, onFocus, onEdit, onReply } = props;
  const { id, at, isMine, isPrivate, isEdited, pingsMe, command, replyTo, content, files } = message;
  const { view, channel, dispatch } = usePage();
  const messageRef = { channelId, messageId: id };
  const thread = view.channels.find((each) => each.id === id && each !== channel);
  const classes = Object.entries({
    mine: isMine,
    private: isPrivate,
    ping: pingsMe,
    grouped: isGrouped,
    selected: isSelected,
  });
  const dismiss = (): void => {
    void dispatch({ kind: "delete", ...messageRef });
    focusComposer();
  };
  const onClick = (event: MouseEvent): void => {
    // A menu's option has left the document by now, so only the event's path shows what it was inside.
    const path = event.composedPath().filter((each) => each instanceof Element);
    if (!path.some((element) => element.matches("a, button, .menu, .editor"))) onSelect(!isSelected);
  };
  return (
    <article
      class={classes.flatMap(([name, isSet]) => (isSet ? name : [])).join(" ")}
      data-id={id}
      aria-label={isMine ? "From you" : "From pi"}
      tabIndex={isTabStop ? 0 : -1}
      onClick={onClick}
      onFocusIn={() => onFocus(true)}
      onFocusOut={() => onFocus(false)}
    >
      {command && (
        <p class="lead">
          <b>you</b> used <span class="mention">/{command}</span>
        </p>
      )}
      {replyTo && (
        <p class="lead">
          <b>{replyTo.isMine ? "you" : "pi"}</b> <Excerpt text={replyTo.content || "*An attachment*"} />
        </p>
      )}
      {!isGrouped && (
        <header>
          <Avatar isMine={isMine} />
          <b>{isMine ? "you" : "pi"}</b>
          {!isMine && <span class="tag">App</span>}
          <time>{new Date(at).toLocaleTimeString([], { timeStyle: "short" })}</time>
        </header>
      )}
      {isEditing ? (
        <Editor messageRef={messageRef} text={toEditableText(content, view.names)} onEnd={() => onEdit(null)} />
      ) : (
        <Markdown text={content || (files.length > 0 ? "" : "*pi is thinking…*")} />
      )}
      {isEdited && <small>(edited)</small>}
      {files.map((file) => (
        <Attachment key={file.id} file={file} />
      ))}
      <Components messageRef={messageRef} rows={message.rows} onPress={props.onPress} />
      <Reactions messageRef={messageRef} reactions={message.reactions} />
      {thread && <ThreadCard thread={thread} />}
      {isPrivate ? (
        <small>
          Only you can see this ·{" "}
          <button class="link" onClick={dismiss}>
            Dismiss message
          </button>
        </small>
      ) : (
        <Toolbar
          messageRef={messageRef}
          onReply={() => onReply(id)}
          onUsed={() => onSelect(false)}
          onEdit={isMine ? () => onEdit(id) : null}
        />
      )}
    </article>
  );
}
