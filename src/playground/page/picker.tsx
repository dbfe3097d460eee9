/** A listbox that is navigated with the arrow keys while the focus stays on the element that opened it. */
import type { JSX } from "preact";
import { useId, useLayoutEffect, useState } from "preact/hooks";

export interface Item {
  readonly label: string;
  readonly detail?: string;
  readonly pick: () => void;
}

interface Picker {
  /** The ARIA attributes for the element that has the focus. */
  readonly aria: { "aria-controls"?: string; "aria-activedescendant"?: string };
  /** Returns true if the list handled the key. */
  readonly onKey: (event: KeyboardEvent) => boolean;
  readonly list: JSX.Element | null;
}

/** The list is hidden when `items` is empty. */
export function usePicker(title: string, items: readonly Item[], onEscape: () => void): Picker {
  const id = useId();
  const labels = items.map(({ label }) => label).join("\n");
  const [moved, setMoved] = useState({ labels, to: 0 });
  const active = moved.labels === labels ? moved.to : 0;
  const moveTo = (to: number): void => setMoved({ labels, to: (to + items.length) % items.length });
  useLayoutEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
    if (labels === "" && moved.to !== 0) setMoved({ labels, to: 0 });
  }, [active, labels]);
  if (items.length === 0) return { aria: {}, onKey: () => false, list: null };

  const pick = (): void => items[active]?.pick();
  const keys: Readonly<Record<string, () => void>> = {
    ArrowDown: () => moveTo(active + 1),
    ArrowUp: () => moveTo(active - 1),
    Enter: pick,
    Tab: pick,
    Escape: onEscape,
  };
  return {
    aria: { "aria-controls": id, "aria-activedescendant": `${id}-${active}` },
    onKey(event): boolean {
      const handle = event.shiftKey || event.isComposing ? undefined : keys[event.key];
      if (handle) event.preventDefault();
      handle?.();
      return handle !== undefined;
    },
    list: (
      <div class="picker" onMouseDown={(event) => event.preventDefault()}>
        <h2>{title}</h2>
        <ul id={id} role="listbox" aria-label={title} tabIndex={-1}>
          {items.map((item, at) => (
            <li id={`${id}-${at}`} role="option" aria-selected={at === active} onClick={item.pick}>
              <b>{item.label}</b> {item.detail && <small>{item.detail}</small>}
            </li>
          ))}
        </ul>
      </div>
    ),
  };
}
