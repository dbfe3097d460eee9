/** What can be done to a message. It shows under the pointer, or with the focus. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { focusComposer, usePage } from "../context.ts";
import { IconButton } from "../icon.tsx";
import type { About } from "./parts.tsx";

const EMOJI = ["👍", "🎉", "👀", "❤️"];

interface Props {
  readonly about: About;
  readonly onReply: (() => void) | null;
  /** Null unless the message is the visitor's own. */
  readonly onEdit: (() => void) | null;
}

export function Toolbar({ about, onReply, onEdit }: Props): JSX.Element {
  const { act } = usePage();
  const [isReacting, setReacting] = useState(false);
  const leaving = (work: () => unknown) => (): void => {
    work();
    setReacting(false);
    focusComposer();
  };
  return (
    <div class="toolbar" role="group" aria-label="Message actions">
      <IconButton name="react" label="Add reaction" onClick={() => setReacting(!isReacting)} />
      {isReacting &&
        EMOJI.map((emoji) => (
          <button class="icon-button" onClick={leaving(() => act({ kind: "react", ...about, emoji }))}>
            {emoji}
          </button>
        ))}
      {onReply && <IconButton name="reply" label="Reply" onClick={leaving(onReply)} />}
      {onEdit && <IconButton name="edit" label="Edit message" onClick={onEdit} />}
      {onEdit && <IconButton name="delete" label="Delete" onClick={leaving(() => act({ kind: "delete", ...about }))} />}
      <button class="icon-button" onClick={() => void act({ kind: "ask", ...about })}>
        Ask pi
      </button>
    </div>
  );
}
