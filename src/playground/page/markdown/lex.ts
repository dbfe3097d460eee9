/** Discord's dialect for marked: no HTML, tables or rules, and a few things of its own. */
import { Marked, type Token, type TokenizerExtension } from "marked";

export type OwnToken = { readonly raw: string; readonly text: string; readonly tokens: Token[] } & {
  readonly type: "subtext" | "quote" | "spoiler" | "underline" | "mention" | "time";
};

/** Deep nesting takes the lexer exponential time. */
const INTRICATE = /^(?:[ \t]*(?:>|(?:[-*+]|\d+[.)])[ \t])){9}/m;

function inline(name: OwnToken["type"], start: RegExp, pattern: RegExp): TokenizerExtension {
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

/** Unlike Markdown's, it ends at the first line that has no mark. */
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

export function lex(text: string): Token[] {
  return INTRICATE.test(text) ? [{ type: "text", raw: text, text }] : marked.lexer(text);
}
