/**
 * The sample project: a bill splitter that loses a cent. Its files are strings, so that the linter and the test runner
 * do not treat them as this project's code.
 */

export const SOURCE = "split.js";
export const TESTS = "split.test.js";
export const README = "README.md";
export const SERVER = "server.js";

/** Who pays the cents that are left over. In the sample's initial state nobody does, which is its bug. */
export const PAYERS = ["nobody", "first", "last"] as const;
export type Payer = (typeof PAYERS)[number];

/** The `return` statement of the sample's `split` function for each payer. */
export const RETURN_STATEMENTS: Readonly<Record<Payer, string>> = {
  nobody: "  return shares;",
  first: "  return shares.map((n, i) => n + (i < cents % people ? 1 : 0));",
  last: "  return [...shares.slice(1), shares[0] + (cents % people)];",
};

/** The README's last line for each payer. */
export const README_LINES: Readonly<Record<Payer, string>> = {
  nobody: "Each share is rounded down.",
  first: "The first people pay the spare cents, one each.",
  last: "The last person pays the spare cents.",
};

/** The first issue of the sample's repository, with its one comment. */
export const SAMPLE_ISSUE = {
  title: "A cent goes missing",
  body: "10.00 split among three people gives 3.33 each, which is 9.99. Please fix the split.",
  comment: "Agreed. The test `no cent is lost` shows it.",
};

/** The log of the sample's CI check when it fails. */
export const DOCS_FAILURE = `${SOURCE} changed, but ${README} did not.\nUpdate the README to match the code.`;

export const FAILING_TEST = 'test("no cent is lost", () => {';

export const EXTRA_TEST = `test("one person pays it all", () => {
  assert.deepEqual(split(1000, 1), [1000]);
});
`;

export const SAMPLE_FILES: Readonly<Record<string, string>> = {
  "package.json": `{
  "name": "split-the-bill",
  "version": "1.0.0",
  "type": "module",
  "scripts": {
    "test": "node --test"
  }
}
`,
  "package-lock.json": `{
  "name": "split-the-bill",
  "lockfileVersion": 3,
  "packages": { "": { "name": "split-the-bill" } }
}
`,
  // With these settings, `npm ci` makes no request.
  ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
  ".gitignore": ".env\nnode_modules/\n",
  ".worktreeinclude": ".env\n",
  // The key opens nothing. It is there so that a reader of the guide can see a secret being hidden.
  ".env": "CURRENCY=EUR\nPAYMENTS_KEY=b7c1e94f20ad63f8d5a0\n",
  [README]: `# split-the-bill

Splits a bill into shares of whole cents. \`node --test\` runs the tests.

${README_LINES.nobody}
`,
  [SOURCE]: `/** Each person's share of a bill, in whole cents. */
export function split(cents, people) {
  const shares = Array(people).fill(Math.floor(cents / people));
${RETURN_STATEMENTS.nobody}
}
`,
  [SERVER]: `import { readFileSync } from "node:fs";
import { createServer } from "node:http";

const PAGE = \`<!doctype html>
<meta name="viewport" content="width=device-width">
<title>Split the bill</title>
<h1>10.00 among three people</h1>
<p id="shares"></p>
<script type="module">
  import { split } from "/split.js";
  shares.textContent = split(1000, 3).map((cents) => (cents / 100).toFixed(2)).join(" + ");
</script>\`;

// Without PORT, the system picks a free one.
createServer(({ url }, response) => {
  const isScript = url === "/split.js";
  response.setHeader("content-type", isScript ? "text/javascript" : "text/html");
  response.end(isScript ? readFileSync("split.js") : PAGE);
}).listen(process.env.PORT ?? 0, "127.0.0.1");
`,
  [TESTS]: `import assert from "node:assert/strict";
import { test } from "node:test";
import { split } from "./split.js";

test("an even bill is split evenly", () => {
  assert.deepEqual(split(900, 3), [300, 300, 300]);
});

${FAILING_TEST}
  const paid = split(1000, 3).reduce((sum, share) => sum + share);
  assert.equal(paid, 1000);
});
`,
};
