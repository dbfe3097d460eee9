/** One message on the page. */
import type { MessageView } from "../view.ts";
import { button, element, renderMarkup } from "./markup.ts";
import { address } from "./server.ts";

export interface Gestures {
  press(label: string): void;
  reply(): void;
  edit(): void;
  remove(): void;
  ask(): void;
}

export function renderArticle(message: MessageView, nameOf: (id: string) => string, on: Gestures): HTMLElement {
  const { author, isMine, isPrivate, isEdited, pingsMe, replyTo, content, files, reactions, buttons } = message;
  const own = isMine ? [button("Edit message", () => on.edit()), button("Delete", () => on.remove())] : [];
  const tools = isPrivate ? [] : [button("Reply", () => on.reply()), ...own, button("Ask pi", () => on.ask())];
  const article = element(
    "article",
    element(
      "header",
      element("span", author + (isPrivate ? " · only you see this" : isEdited ? " · edited" : "")),
      ...tools,
    ),
    ...(replyTo === null
      ? []
      : [element("small", "↱ ", ...renderMarkup(replyTo, nameOf).map((node) => node.textContent ?? ""))]),
    ...renderMarkup(content || (files.length > 0 ? "" : "pi is thinking…"), nameOf),
    ...files.map(renderFile),
    ...reactions.map((emoji) => Object.assign(element("span", emoji), { className: "reaction" })),
    ...buttons.map((label) => button(label, () => on.press(label))),
  );
  for (const [name, isSet] of Object.entries({ mine: isMine, private: isPrivate, ping: pingsMe }))
    article.classList.toggle(name, isSet);
  return article;
}

function renderFile({ id, name }: MessageView["files"][number]): HTMLElement {
  const source = address(`files/${id}`);
  if (/\.(png|jpe?g|gif|webp)$/i.test(name)) return Object.assign(element("img"), { src: source, alt: name });
  return Object.assign(element("a", `📎 ${name}`), { href: source, download: name });
}
