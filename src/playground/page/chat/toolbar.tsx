/** The actions on a message. The toolbar appears when the message is hovered, focused or tapped. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { focusComposer, usePage } from "../context.ts";
import { IconButton } from "../icon.tsx";
import type { MessageRef } from "./message-parts.tsx";

const EMOJI = ["👍", "🎉", "👀", "❤️"];

interface Props {
  readonly messageRef: MessageRef;
  readonly onReply: () => void;
  readonly onUsed: () => void;
  /** Null unless the user wrote the message. */
  readonly onEdit: (() => void) | null;
}

export function Toolbar({ messageRef, onReply, onUsed, onEdit }: Props): JSX.Element {
  const { dispatch } = usePage();
  const [isReacting, setReacting] = useState(false);
  const thenClose = (work: () => unknown) => (): void => {
    work();
    setReacting(false);
    onUsed();
    focusComposer();
  };
  return (
    <div class="toolbar" role="group" aria-label="Message actions">
      <IconButton name="react" label="Add reaction" onClick={() => setReacting(!isReacting)} />
      {isReacting &&
        EMOJI.map((emoji) => (
          <button class="icon-button" onClick={thenClose(() => dispatch({ kind: "react", ...messageRef, emoji }))}>
            {emoji}
          </button>
        ))}
      <IconButton name="reply" label="Reply" onClick={thenClose(onReply)} />
      {onEdit && <IconButton name="edit" label="Edit message" onClick={thenClose(onEdit)} />}
      {onEdit && (
        <IconButton
          name="delete"
          label="Delete"
          onClick={thenClose(() => dispatch({ kind: "delete", ...messageRef }))}
        />
      )}
      <button class="icon-button" onClick={thenClose(() => dispatch({ kind: "ask", ...messageRef }))}>
        Ask pi
      </button>
    </div>
  );
}
