/** Everything that a person sees in a Discord message, as text. Every message and quote that pi gets is built here. */
import { clip } from "../../../protocol/text.ts";
import type { Quote } from "../../conversation/message.ts";
import { allAttachments, type Component, type Contents, displayName, type QuotableMessage } from "./message.ts";

/** A message's content, its embeds and its components can hold 14,000 characters together. */
const QUOTE_LIMIT = 16_000;

const CODE = /(```[^]*?```|``[^]*?``|`[^`]*`)/;

/** Discord shows its markup unchanged inside code. */
export function replaceOutsideCode(
  text: string,
  pattern: RegExp,
  replace: (match: string, ...groups: string[]) => string,
): string {
  return text
    .split(CODE)
    .map((part, index) => (index % 2 === 1 ? part : part.replace(pattern, replace)))
    .join("");
}

/** Replaces the markup that the message itself explains. names.ts looks up channels and roles. */
export function withoutMarkup(text: string, mentions: Contents["mentions"] = []): string {
  return replaceOutsideCode(
    text,
    /<(@!?|t:|a?:\w+:|\/[-\p{L}\p{N}_ ]+:)(-?\d+)(?::[a-zA-Z])?>/gu,
    (all, kind = "", id) => {
      if (kind === "t:") return new Date(Number(id) * 1000).toJSON() ?? all;
      if (!kind.startsWith("@")) return kind.startsWith("/") ? kind.slice(0, -1) : kind.replace(/^a/, "");
      const user = mentions.find((mentioned) => mentioned.id === id);
      return user ? `@${user.member?.nick ?? displayName(user)}` : all;
    },
  );
}

function lines(parts: readonly (string | null | undefined | false)[]): string {
  return parts.filter(Boolean).join("\n");
}

function embedText({
  provider,
  author,
  title,
  url,
  description,
  fields,
  image,
  footer,
  timestamp,
}: Contents["embeds"][number]): string {
  const table = fields.map(({ name, value }) => `${name}: ${value}`);
  return lines([provider?.name, author?.name, title, url, description, ...table, image?.url, footer?.text, timestamp]);
}

function componentText(component: Component): string {
  const { content, label, placeholder, description, url, components, items, options, media, file, accessory } =
    component;
  const control = label ?? placeholder;
  const own = [content, control && `[${control}]`, description, url].filter(Boolean).join(" ");
  return lines([
    own,
    ...[...components, ...items, ...options, media, file, accessory].map((each) => each && componentText(each)),
  ]);
}

/** The preview of a link is a stranger's text, so it is only for a quote that pi is told not to obey. */
export function visibleText(contents: Contents, withPreviews: boolean): string {
  const { content, embeds, components, poll, sticker_items: stickers, mentions } = contents;
  const parts = [
    content,
    ...embeds.filter(({ type }) => withPreviews || type === "rich").map(embedText),
    ...components.map(componentText),
    poll && lines([`Poll: ${poll.question.text}`, ...poll.answers.map(({ poll_media: answer }) => `- ${answer.text}`)]),
    ...stickers.map(({ name }) => `[sticker: ${name}]`),
  ];
  return withoutMarkup(lines(parts), mentions);
}

export function forwardedText({ message_snapshots: snapshots }: QuotableMessage): string {
  return clip(lines(snapshots.map(({ message }) => visibleText(message, true))), QUOTE_LIMIT);
}

export function toQuote(kind: Quote["kind"], message: QuotableMessage): Quote {
  const forwarded = forwardedText(message);
  return {
    // A forward is a stranger's text, whoever forwarded it.
    kind: forwarded ? "picked" : kind,
    author: displayName(message.author),
    text: clip(lines([visibleText(message, kind === "picked"), forwarded]), QUOTE_LIMIT),
    messageId: message.id,
    fileIds: allAttachments(message).map(({ id }) => id),
  };
}
