/** The little of Discord's Markdown that the bot's own messages use. Everything becomes text nodes, never HTML. */

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export function renderMarkup(content: string, channelName: (id: string) => string): Node[] {
  return content.split(/^```.*\n([^]*?)^```$\n?/m).flatMap((part, index) => {
    if (index % 2 === 1) return [element("pre", part)];
    return part === "" ? [] : part.split("\n").map((line) => renderLine(line, channelName));
  });
}

function renderLine(line: string, channelName: (id: string) => string): HTMLElement {
  if (line.startsWith("-# ")) return element("small", ...inline(line.slice(3), channelName));
  if (line.startsWith("> ")) return element("blockquote", ...inline(line.slice(2), channelName));
  return element("div", ...inline(line || " ", channelName));
}

function inline(text: string, channelName: (id: string) => string): (Node | string)[] {
  const tokens = text.matchAll(/\\([^\w\s]|_)|`([^`]+)`|\*\*(.+?)\*\*|<t:(\d+):R>|<#(\d+)>|[^\\`*<]+|./gs);
  return [...tokens].map(([all, escaped, code, bold, time, channel]) => {
    if (code) return element("code", code);
    if (bold) return element("strong", ...inline(bold, channelName));
    if (time) return `at ${new Date(Number(time) * 1000).toLocaleTimeString()}`;
    if (channel) return `#${channelName(channel)}`;
    return escaped ?? all;
  });
}
