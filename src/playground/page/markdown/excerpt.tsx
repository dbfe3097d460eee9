/** Renders a message's Markdown as one line of plain text, for the line above a reply. */
import type { MarkedToken, Token } from "marked";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { clipLine } from "../../../protocol/text.ts";
import type { View } from "../../view.ts";
import { usePage } from "../context.ts";
import { type DiscordToken, lex } from "./lex.ts";
import { describeMoment } from "./widgets.tsx";

const MAX_LENGTH = 200;
const BLOCKS: readonly string[] = ["paragraph", "heading", "subtext", "quote", "code", "list_item", "space", "br"];

export function Excerpt({ text }: { readonly text: string }): JSX.Element {
  const { names } = usePage().view;
  return <>{useMemo(() => clipLine(plainText(lex(text), names), MAX_LENGTH), [text])}</>;
}

function plainText(tokens: readonly Token[], names: View["names"]): string {
  const textOf = (token: MarkedToken | DiscordToken): string => {
    if (token.type === "spoiler") return "(spoiler)";
    if (token.type === "mention") return token.text.charAt(0) + (names[token.text.slice(1)] ?? "unknown");
    if (token.type === "time") return describeMoment(Number(token.text) * 1000);
    if (token.type === "list") return ` ${plainText(token.items, names)}`;
    if ("tokens" in token && token.tokens) return plainText(token.tokens, names);
    return "text" in token ? token.text : "";
  };
  return tokens
    .map((token) => textOf(token as MarkedToken | DiscordToken) + (BLOCKS.includes(token.type) ? " " : ""))
    .join("");
}
