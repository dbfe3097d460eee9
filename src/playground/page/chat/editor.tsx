/** An inline editor for one of the user's own messages. */
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isPlainEnter } from "../composer/keys.ts";
import { focusComposer, usePage } from "../context.ts";
import type { MessageRef } from "./message-parts.tsx";

interface Props {
  readonly messageRef: MessageRef;
  readonly text: string;
  readonly onEnd: () => void;
}

export function Editor({ messageRef, text: before, onEnd }: Props): JSX.Element {
  const { dispatch } = usePage();
  const [text, setText] = useState(before);
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    box.current?.focus();
    box.current?.setSelectionRange(before.length, before.length);
  }, []);
  const end = (): void => {
    onEnd();
    focusComposer();
  };
  const save = async (): Promise<void> => {
    if (text === before || (await dispatch({ kind: "edit", ...messageRef, text }))) end();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Escape") end();
    else if (isPlainEnter(event)) void save();
    else return;
    event.preventDefault();
  };
  return (
    <div class="editor">
      <textarea
        ref={box}
        aria-label="Edited message"
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <small>
        escape to{" "}
        <button class="link" onClick={end}>
          cancel
        </button>{" "}
        · enter to{" "}
        <button class="link" onClick={() => void save()}>
          save
        </button>
      </small>
    </div>
  );
}
