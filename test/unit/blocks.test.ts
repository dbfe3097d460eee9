import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { Lexer, Tokenizer, type MarkedToken, type Token } from "marked";
import { readBlocks } from "../../src/edge/discord/render/blocks.ts";
import { fitMarkdown } from "../../src/edge/discord/render/markdown.ts";

class WithoutHtml extends Tokenizer {
  override html(): undefined {
    return undefined;
  }
}

/** What matters for splitting: each block's kind and parts. Adjacent paragraphs count as one text. */
type Outline = unknown[];

function merged(outline: Outline): Outline {
  return outline.filter((entry, index) => entry !== "text" || outline[index - 1] !== "text");
}

function outlineOf(source: string): Outline {
  return merged(
    readBlocks(source).flatMap((block): Outline => {
      if (block.type === "space") return [];
      if (block.type === "code") return [{ info: block.info, code: block.text.trimEnd() }];
      if (block.type === "heading") return [{ depth: block.depth, text: block.text }];
      if (block.type === "table") return [{ table: [block.header, ...block.rows] }];
      if (block.type === "quote") return [{ quote: outlineOf(block.content) }];
      if (block.type === "list") return [{ list: block.items.map(({ content }) => outlineOf(content)) }];
      return [block.type];
    }),
  );
}

function outlineOfTokens(tokens: Token[]): Outline {
  return merged(
    (tokens as MarkedToken[]).flatMap((token): Outline => {
      if (token.type === "space") return [];
      if (token.type === "code") return [{ info: token.lang ?? "", code: token.text.trimEnd() }];
      if (token.type === "heading") return [{ depth: token.depth, text: token.text }];
      if (token.type === "table")
        return [{ table: [token.header, ...token.rows].map((row) => row.map(({ text }) => text)) }];
      if (token.type === "blockquote") return [{ quote: outlineOfTokens(token.tokens) }];
      if (token.type === "list") return [{ list: token.items.map((item) => outlineOfTokens(item.tokens)) }];
      return [token.type === "hr" ? "rule" : "text"];
    }),
  );
}

const leaf = fc.constantFrom(
  "Some text.",
  "Two lines\nof text | with a bar.",
  "#hashtag and ``` inline ``` code",
  "\n> A quote\ncontinued without a marker\n",
  "\n+ An item\ncontinued without indentation\n+ Another\n",
  "## Heading",
  "#### Closed heading ##",
  "\nUnderlined\n===\n",
  "\nUnderlined\n---",
  "***",
  "\n---",
  "```ts title\nlet a;\n\n  - b\n# c\n```",
  "````md\n```\ninner\n```\n````",
  "~~~\n> x\n~~~~",
  "<details>\n```\nhidden\n```\n</details>\n",
  "\n    indented\n\n      code\n",
  "\n| a | b |\n|---|:-:|\n| 1 | x \\| y |\n| short |\n| 1 | 2 | 3 |\n",
  "Before\na | b\n--- | ---\n1 | 2\n",
  "\n| a | b |\n|---|\n",
);
const joined = (blocks: fc.Arbitrary<string>): fc.Arbitrary<string> =>
  fc
    .array(fc.tuple(blocks, fc.constantFrom("\n", "\n\n")), { minLength: 1, maxLength: 4 })
    .map((parts) => parts.flat().slice(0, -1).join(""));
// A blank line follows quotes and underlines. Without one, marked takes the next text as a continuation, unlike CommonMark.
const nested = (blocks: fc.Arbitrary<string>): fc.Arbitrary<string> =>
  fc.oneof(
    leaf,
    joined(blocks).map((inner) => `${inner.replace(/^/gm, "> ")}\n`),
    fc
      .tuple(fc.constantFrom("- ", "* ", "1. ", "1)  "), joined(blocks))
      .map(([marker, inner]) => `${marker}Item\n${inner.replace(/^(?=.)/gm, " ".repeat(marker.length))}`),
  );

test("blocks are those that marked finds", async () => {
  await fc.assert(
    fc.property(joined(nested(nested(leaf))), (source) => {
      const tokens = new Lexer({ gfm: true, tokenizer: new WithoutHtml() }).blockTokens(source, []);
      assert.deepEqual(outlineOf(source), outlineOfTokens(tokens));
    }),
    { seed: 1, numRuns: 1_000 },
  );
});

test("the blocks of any text add up to that text", async () => {
  const piece = fc.constantFrom(
    "```",
    "~~~",
    "\n",
    "\n",
    " ",
    "\t",
    "> ",
    "- ",
    "1.",
    "|",
    "-",
    "=",
    "#",
    "x",
    "\u2028",
  );
  await fc.assert(
    fc.property(fc.array(piece, { maxLength: 40, size: "max" }), (pieces) => {
      const raws = readBlocks(pieces.join("")).map(({ raw }) => raw);
      assert.equal(raws.join(""), pieces.join(""));
    }),
    { seed: 1, numRuns: 2_000 },
  );
});

test("long runs of markup are split quickly", () => {
  for (const piece of [" ", "`", "# ", "- a\n", "a\n", "> a\nb\n", "|", "\\", "-\n", " \t", "*"]) {
    const start = performance.now();
    fitMarkdown(`- \`\`\`\n${piece.repeat(30_000)}x`);
    assert.ok(performance.now() - start < 3_000, JSON.stringify(piece));
  }
});
