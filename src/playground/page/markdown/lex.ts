/** Configures marked for Discord's Markdown: no HTML, tables or horizontal rules, plus Discord's own syntax. */
import { Marked, type Token, type TokenizerExtension } from "marked";

export type DiscordToken = { readonly raw: string; readonly text: string; readonly tokens: Token[] } & {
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

export function lex(text: string): Token[] {
  return DEEPLY_NESTED.test(text) ? [{ type: "text", raw: text, text }] : marked.lexer(text);
}
