/**
 * Parses and renders Discord's Markdown, which has syntax of its own, and no HTML, tables or horizontal rules. The text
 * is untrusted, so it is never parsed as HTML and never loads a resource.
 */
import { Marked, type MarkedToken, type Token, type TokenizerExtension, type Tokens } from "marked";
import type { ComponentChild, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { clipLine } from "../../../protocol/text.ts";
import { SAMPLE_REPOSITORY, type View } from "../../view.ts";
import { usePage } from "../context.ts";
import { describeMoment, Mention, Spoiler, Time } from "./widgets.tsx";

const DIFF_CLASSES: Readonly<Record<string, string>> = { "+": "added", "-": "removed", "@": "hunk" };

export function Markdown({ text }: { readonly text: string }): JSX.Element {
  return <div class="markdown">{useMemo(() => nodesOf(lex(text)), [text])}</div>;
}

function nodesOf(tokens: readonly Token[] = []): ComponentChild[] {
  return tokens.map((token) => nodeOf(token as MarkedToken | DiscordToken));
}

function nodeOf(token: MarkedToken | DiscordToken): ComponentChild {
  const inner = "tokens" in token && nodesOf(token.tokens);
  switch (token.type) {
    case "space":
      return /\n.*\n/.test(token.raw) && <div class="blank" />;
    case "paragraph":
      return <p>{inner}</p>;
    case "heading":
      return (
        <div role="heading" aria-level={token.depth + 2} class={`heading-${token.depth}`}>
          {inner}
        </div>
      );
    case "subtext":
      return <small>{inner}</small>;
    case "quote":
      return <blockquote>{inner}</blockquote>;
    case "list": {
      const items = token.items.map((item) => <li>{nodesOf(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "code":
      return <pre>{token.lang === "diff" ? token.text.split("\n").map(diffLine) : token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "strong":
      return <strong>{inner}</strong>;
    case "em":
      return <em>{inner}</em>;
    case "del":
      return token.raw.startsWith("~~") ? <del>{inner}</del> : token.raw;
    case "underline":
      return <u>{inner}</u>;
    case "spoiler":
      return <Spoiler>{inner}</Spoiler>;
    case "mention":
      return <Mention sign={token.text.charAt(0)} id={token.text.slice(1)} />;
    case "time":
      return <Time at={Number(token.text) * 1000} isRelative={token.raw.endsWith(":R>")} />;
    case "link":
      return linkOf(token, inner);
    case "br":
      return <br />;
    case "escape":
      return token.text;
    default:
      return token.type === "text" && token.tokens ? inner : token.raw;
  }
}

function linkOf({ href, raw }: Tokens.Link, label: ComponentChild): ComponentChild {
  if (!/^https?:\/\//i.test(href)) return raw;
  if (href.startsWith(`https://github.com/${SAMPLE_REPOSITORY}/`))
    return (
      <span class="stand-in-link" title={`${href} is on the stand-in for GitHub, which has no pages`}>
        {label}
      </span>
    );
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}

function diffLine(line: string): JSX.Element {
  return <div class={DIFF_CLASSES[line.charAt(0)]}>{line || " "}</div>;
}

// Renders a message's Markdown as one line of plain text, for the line above a reply.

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

type DiscordToken = { readonly raw: string; readonly text: string; readonly tokens: Token[] } & {
  readonly type: "subtext" | "quote" | "spoiler" | "underline" | "mention" | "time";
};

/** Deeply nested quotes and lists take the lexer exponential time, so text that matches this is shown unformatted. */
const DEEPLY_NESTED = /^(?:[ \t]*(?:>|(?:[-*+]|\d+[.)])[ \t])){9}/m;

function inline(name: DiscordToken["type"], start: RegExp, pattern: RegExp): TokenizerExtension {
  return {
    name,
    level: "inline",
    start: (source) => start.exec(source)?.index,
    tokenizer(source) {
      const [raw, text = ""] = pattern.exec(source) ?? [];
      return raw === undefined ? undefined : { type: name, raw, text, tokens: this.lexer.inlineTokens(text) };
    },
  };
}

const subtext: TokenizerExtension = {
  name: "subtext",
  level: "block",
  start: (source) => /\n-# /.exec(source)?.index,
  tokenizer(source) {
    const [raw, text = ""] = /^-# (.+)\n?/.exec(source) ?? [];
    return raw === undefined ? undefined : { type: "subtext", raw, text, tokens: this.lexer.inline(text) };
  },
};

/** Unlike a standard Markdown quote, a Discord quote ends at the first line that does not start with `>`. */
const quote: TokenizerExtension = {
  name: "quote",
  level: "block",
  tokenizer(source) {
    const [raw, rest] = /^>>> ([^]*)|^(?:>(?: .*)?(?:\n|$))+/.exec(source) ?? [];
    if (raw === undefined) return undefined;
    const text = rest ?? raw.replace(/^> ?/gm, "");
    return { type: "quote", raw, text, tokens: this.lexer.blockTokens(text, []) };
  },
};

const none = (): undefined => undefined;
const marked = new Marked({
  breaks: true,
  tokenizer: { html: none, tag: none, table: none, hr: none, lheading: none, code: none, def: none, blockquote: none },
  extensions: [
    subtext,
    quote,
    inline("spoiler", /\|\|/, /^\|\|([^]+?)\|\|/),
    inline("underline", /__/, /^__([^]+?)__(?!_)/),
    inline("mention", /<[@#]/, /^<([@#]\d+)>/),
    inline("time", /<t:/, /^<t:(\d{1,11})(?::\w)?>/),
  ],
});

function lex(text: string): Token[] {
  return DEEPLY_NESTED.test(text) ? [{ type: "text", raw: text, text }] : marked.lexer(text);
}
