/** Shows what will be sent with the next message: the message that it replies to, and its attachments. */
import type { JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { MessageView } from "../../view.ts";
import { focusComposer } from "../context.ts";
import { Icon, IconButton } from "../icon.tsx";

interface Props {
  readonly replyTo: MessageView | null;
  readonly files: readonly File[];
  readonly onReplyEnd: () => void;
  readonly onRemove: (index: number) => void;
}

export function PendingItems({ replyTo, files, onReplyEnd, onRemove }: Props): JSX.Element {
  return (
    <div class="waiting" onClick={focusComposer}>
      {replyTo && (
        <span>
          Replying to <b>{replyTo.isMine ? "you" : "pi"}</b>
          <IconButton name="close" label="Cancel the reply" onClick={onReplyEnd} />
        </span>
      )}
      {files.map(({ name }, at) => (
        <span>
          <Icon name="file" /> {name}
          <IconButton name="close" label={`Remove ${name}`} onClick={() => onRemove(at)} />
        </span>
      ))}
    </div>
  );
}

/** Calls `onDrop` with files dropped anywhere on the page. */
export function useDroppedFiles(onDrop: (files: Iterable<File>) => void): void {
  useLayoutEffect(() => {
    const listening = new AbortController();
    const onDrag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      if (event.type === "drop") onDrop(event.dataTransfer.files);
    };
    for (const name of ["dragover", "drop"] as const) addEventListener(name, onDrag, { signal: listening.signal });
    return () => listening.abort();
  }, [onDrop]);
}
