import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { renderAnswer } from "../../../src/edge/discord/render/answer.ts";
import { fitMarkdown } from "../../../src/edge/discord/render/markdown.ts";

const RUNS = { seed: 1, numRuns: 300 };
const FAMILY = "👨‍👩‍👧";

const word = fc.constantFrom(
  "alpha",
  "β",
  "漢字",
  FAMILY,
  "e\u0301",
  "**bold**",
  "`code`",
  "a|b",
  "<b>",
  "1.",
  "-",
  "[x]: y",
);
const repeated = (part, most) =>
  fc.tuple(part, fc.integer({ min: 1, max: most })).map(([text, times]) => Array(times).fill(text));
const line = fc.oneof(
  { weight: 6, arbitrary: fc.array(word, { minLength: 1, maxLength: 10 }).map((words) => `w ${words.join(" ")}`) },
  repeated(word, 600).map((words) => `w ${words.join("")}`),
  repeated(word, 600).map((words) => `w ${words.join(" ")}`),
);
const lines = fc.oneof(
  fc.array(line, { minLength: 1, maxLength: 3 }),
  repeated(word, 400).map((words) => words.map((each) => `w ${each}`)),
);
const code = fc
  .tuple(fc.constantFrom("```", "~~~", "````"), lines)
  .map(([fence, body]) => [`${fence}ts`, ...body, fence]);
const block = fc.oneof(
  lines,
  code,
  line.map((text) => [`#### ${text}`]),
  lines.map((items) => items.map((text) => `- ${text}`)),
  lines.map((items) => items.map((text) => `> ${text}`)),
  code.map((inner) => ["- item", "", ...inner.map((text) => `  ${text}`)]),
  lines.map((rows) => ["| one | two |", "| --- | --- |", ...rows.map((text) => `| cell | ${text} |`)]),
);
const answer = fc.array(block, { maxLength: 6 }).map((blocks) => blocks.map((each) => each.join("\n")).join("\n\n"));
const noise = fc
  .array(fc.constantFrom("```", "\n", " ", "    ", "> ", "- ", "|", "---", "x", FAMILY, "~~~", "y".repeat(150)), {
    maxLength: 80,
  })
  .map((parts) => parts.join(""));

/** Markup may change, and a fence's language or a table's header may be repeated, but no word may go or move. */
function assertNothingLost(source, parts) {
  const letters = (text) => text.match(/[\p{L}\p{N}\p{M}\p{Extended_Pictographic}]/gu) ?? [];
  const kept = letters(parts.join(""));
  let at = 0;
  for (const letter of letters(source.replace(/^\| one \| two \|$/gm, ""))) {
    at = kept.indexOf(letter, at) + 1;
    assert.ok(at > 0, `${letter} is missing`);
  }
}

for (const [name, source, limit] of [
  ["an answer", answer, 2_000],
  ["any mix of markup", noise, 100],
]) {
  test(`of ${name}, nothing is lost, no part is too long, and no character is cut`, () => {
    fc.assert(
      fc.property(source, (markdown) => {
        const parts = fitMarkdown(markdown, limit);
        assertNothingLost(markdown, parts);
        for (const part of parts) {
          assert.ok(part.length <= limit && part.trim() !== "" && part.isWellFormed());
          assert.doesNotMatch(part.replaceAll(FAMILY, ""), /\u200d|👨|👩|👧|^\u0301/u);
        }
      }),
      RUNS,
    );
  });
}

test("every part closes its code, and reopens it with its language", () => {
  fc.assert(
    fc.property(answer, (markdown) => {
      for (const part of fitMarkdown(markdown))
        assert.match((part.match(/```\w*/g) ?? []).join(" "), /^(```(ts)? ``` ?)*$/);
    }),
    RUNS,
  );
  const body = Array.from({ length: 300 }, (_, index) => `line ${index}`);
  const parts = fitMarkdown(`\`\`\`python\n${body.join("\n")}\n\`\`\``);
  assert.deepEqual(
    parts.flatMap((part) => /^```python\n([^]*)\n```$/.exec(part)[1].split("\n")),
    body,
  );
});

test("a split falls between blocks", () => {
  const blocks = ["a ".repeat(600).trim(), `\`\`\`js\n${"b\n".repeat(600)}\`\`\``, "- c\n".repeat(300).trim()];
  assert.deepEqual(fitMarkdown(blocks.join("\n\n")), blocks);
});

test("a fence line of over 2,000 characters loses nothing", () => {
  const parts = fitMarkdown(`\`\`\`${"q".repeat(5_000)}\ncode\n\`\`\``);
  assert.equal(parts.join("").replace(/[`\n]/g, ""), `${"q".repeat(5_000)}code`);
  assert.ok(parts.every((part) => part.length <= 2_000));
});

test("code that holds a fence cannot end its block early", () => {
  assert.deepEqual(fitMarkdown("````md\n```js\nx\n```\n````"), ["```md\n``\u200b`js\nx\n``\u200b`\n```"]);
});

test("absurd nesting is passed on as text", () => {
  assert.equal(
    fitMarkdown(`${">".repeat(7_000)} deep`)
      .join("")
      .replaceAll(" ", ""),
    `${">".repeat(7_000)}deep`,
  );
});

test("long runs of markup are split quickly", () => {
  const pieces = [" ", "`", "# ", "- a\n", "a\n", "> a\nb\n", "a\n>>>\n", "|", "\\", "-\n", " \t", "*"];
  for (const piece of pieces) {
    const source = `- \`\`\`\n${piece.repeat(30_000)}x`;
    const start = performance.now();
    const parts = fitMarkdown(source);
    assert.ok(performance.now() - start < 3_000, JSON.stringify(piece));
    assertNothingLost(source, parts);
  }
});

test("HTML and the definitions of links are ordinary text", () => {
  assert.deepEqual(fitMarkdown("<details>\n~~~js\nx\n~~~\n</details>"), ["<details>\n```js\nx\n```\n</details>"]);
  assert.deepEqual(fitMarkdown("[a]: first\n[a]: second"), ["[a]: first\n[a]: second"]);
});

test("a task that is split keeps its checkbox on its first line", () => {
  const [first] = fitMarkdown(`- [x] Done\n  ~~~\n${"  code\n".repeat(40)}  ~~~`, 100);
  assert.match(first, /^- \[x\] Done$/m);
});

test("a narrow table is aligned, and a wide one becomes records", () => {
  assert.deepEqual(fitMarkdown("| File | Lines |\n|---|--:|\n| a.ts | 7 |\n| longer.ts | 120 |"), [
    "```\nFile       Lines\n---------  -----\na.ts       7\nlonger.ts  120\n```",
  ]);
  assert.deepEqual(
    fitMarkdown("| Option | Meaning |\n|---|---|\n| `--force` | Overwrites the files that are there |\n\nAfter."),
    ["**Option: `--force`**\n- Meaning: Overwrites the files that are there\n\nAfter."],
  );
});

test("a very long answer is a short start and a file", () => {
  const { body, name } = renderAnswer({ text: "A paragraph.\n\n".repeat(1_000), at: [1, 0], pieces: 1 });
  assert.equal(name, "answer.md");
  assert.match(body.content, /^(A paragraph\.\n+){10,100}-# The whole answer is in the file\.$/);
});

test("an answer that is uploaded says if a secret is hidden in it", () => {
  const render = (end) => renderAnswer({ text: `${"word ".repeat(2_000)}${end}`, at: [0, 0], pieces: 1 }).body.content;
  assert.match(render("[hidden]"), /Secrets are hidden in the file\.$/);
  assert.doesNotMatch(render("end"), /Secrets/);
});
