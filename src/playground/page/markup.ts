/** The little of Discord's Markdown that the bot's own messages use. Everything becomes text nodes, never HTML. */

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export function renderMarkup(content: string, nameOf: (id: string) => string): Node[] {
  return content.split(/^```.*\n([^]*?)^```$\n?/m).flatMap((part, index) => {
    if (index % 2 === 1) return [element("pre", part)];
    return part === "" ? [] : part.split("\n").map((line) => renderLine(line, nameOf));
  });
}

function renderLine(line: string, nameOf: (id: string) => string): HTMLElement {
  if (line.startsWith("-# ")) return element("small", ...inline(line.slice(3), nameOf));
  if (/^#{1,3} /.test(line)) return element("h2", ...inline(line.replace(/^#+ /, ""), nameOf));
  if (line.startsWith("> ")) return element("blockquote", ...inline(line.slice(2), nameOf));
  return element("div", ...inline(line || " ", nameOf));
}

function inline(text: string, nameOf: (id: string) => string): (Node | string)[] {
  const tokens = text.matchAll(/\\([^\w\s]|_)|`([^`]+)`|\*\*(.+?)\*\*|<t:(\d+):R>|<([#@]\d+)>|[^\\`*<]+|./gs);
  return [...tokens].map(([all, escaped, code, bold, time, mention]) => {
    if (code) return element("code", code);
    if (bold) return element("strong", ...inline(bold, nameOf));
    if (time) return `at ${new Date(Number(time) * 1000).toLocaleTimeString()}`;
    if (mention) return element("strong", mention.charAt(0) + nameOf(mention.slice(1)));
    return escaped ?? all;
  });
}

export function button(label: string, onClick: () => void): HTMLButtonElement {
  const made = element("button", label);
  made.addEventListener("click", onClick);
  return made;
}

export function byId<Found extends HTMLElement>(id: string, kind: new () => Found): Found {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`The page has no ${id}.`);
  return found;
}
