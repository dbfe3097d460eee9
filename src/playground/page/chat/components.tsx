/** A message's buttons and menus. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ComponentView, MessageView } from "../../view.ts";
import { focusComposer, usePage } from "../context.ts";
import { Icon } from "../icon.tsx";
import { usePicker } from "../picker.tsx";
import type { MessageRef } from "./message-parts.tsx";

export function Components({
  messageRef,
  rows,
  onPress,
}: {
  readonly messageRef: MessageRef;
  readonly rows: MessageView["rows"];
  readonly onPress: () => void;
}): JSX.Element {
  const { dispatch } = usePage();
  const press = (componentId: string, value: string | null): void => {
    onPress();
    void dispatch({ kind: "press", ...messageRef, componentId, value });
    // Most components disappear once they are used, and the focus would be lost with them.
    focusComposer();
  };
  return (
    <>
      {rows.map((row) => (
        <div class="row">
          {row.map((each) =>
            each.kind === "menu" ? (
              <Menu key={each.id} menu={each} onPick={(value) => press(each.id, value)} />
            ) : (
              <button
                key={each.id}
                class={`button ${each.style}`}
                disabled={each.isDisabled}
                onClick={() => press(each.id, null)}
              >
                {each.label}
              </button>
            ),
          )}
        </div>
      ))}
    </>
  );
}

interface MenuProps {
  readonly menu: Extract<ComponentView, { kind: "menu" }>;
  readonly onPick: (value: string) => void;
}

/** This is a custom menu, because a native select would submit a choice at the first arrow key. */
function Menu({ menu: { placeholder, choices }, onPick }: MenuProps): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const items = choices.map(({ name, value }) => ({ label: name, pick: () => (setOpen(false), onPick(value)) }));
  const picker = usePicker(placeholder, isOpen ? items : [], () => setOpen(false));
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Tab" || picker.onKey(event) || event.key !== "ArrowDown") return;
    event.preventDefault();
    setOpen(true);
  };
  return (
    <div class="menu">
      <button
        role="combobox"
        aria-label={placeholder}
        aria-expanded={isOpen}
        {...picker.aria}
        onClick={() => setOpen(!isOpen)}
        onBlur={() => setOpen(false)}
        onKeyDown={onKeyDown}
      >
        {placeholder} <Icon name="down" />
      </button>
      {picker.list}
    </div>
  );
}
