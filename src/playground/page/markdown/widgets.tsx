/** The interactive or self-updating parts of a message: mentions, timestamps and spoilers. */
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { useNow } from "../clock.ts";
import { usePage } from "../context.ts";

const relative = new Intl.RelativeTimeFormat("en");

export function Mention({ sign, id }: { readonly sign: string; readonly id: string }): JSX.Element {
  const { view, open } = usePage();
  const label = sign + (view.names[id] ?? "unknown");
  if (!view.channels.some((channel) => channel.id === id)) return <span class="mention">{label}</span>;
  return (
    <button class="mention" onClick={() => open(id)}>
      {label}
    </button>
  );
}

export function describeMoment(at: number): string {
  return new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

export function Time({ at, isRelative }: { readonly at: number; readonly isRelative: boolean }): JSX.Element {
  const seconds = Math.round((at - useNow(isRelative ? 1_000 : null)) / 1000);
  if (!isRelative) return <time>{describeMoment(at)}</time>;
  const isShort = Math.abs(seconds) < 90;
  return (
    <time>{isShort ? relative.format(seconds, "second") : relative.format(Math.round(seconds / 60), "minute")}</time>
  );
}

export function Spoiler({ children }: { readonly children: ComponentChildren }): JSX.Element {
  const [isShown, setShown] = useState(false);
  return (
    <button
      class="spoiler"
      aria-expanded={isShown}
      aria-label={isShown ? undefined : "Spoiler"}
      onClick={() => setShown(true)}
    >
      <span>{children}</span>
    </button>
  );
}

/** Returns a message's content as the user would type it, with names instead of mention ids. */
export function toEditableText(content: string, names: Readonly<Record<string, string>>): string {
  return content.replace(/<@(\d+)>/g, (all, id: string) => (names[id] ? `@${names[id]}` : all));
}
