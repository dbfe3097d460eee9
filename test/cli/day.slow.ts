// A day's work from a phone, from a bug report to a merged pull request: the real CLI, git and gh, with a restart.
import assert from "node:assert/strict";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startGitHub } from "../../src/playground/github/server.ts";
import { pressAndRestore, thenShows, undo } from "../support/projects.ts";
import { eventually } from "../support/basics.ts";
import { operate } from "../support/operations.ts";
import { makeRepo, repoAt, writeFiles } from "../support/repo.ts";
import { harness, start } from "./start-harness.ts";

const SHOP = {
  "package.json": JSON.stringify({
    name: "shop",
    scripts: { postinstall: "mkdir -p dist && cp price.js dist/ready.js" },
  }),
  "package-lock.json": JSON.stringify({ name: "shop", lockfileVersion: 3, packages: { "": { name: "shop" } } }),
  ".gitignore": "node_modules/\ndist/\n",
  "price.js": "exports.total = (price, count) => price + count;\n",
  "check.js": 'require("./dist/ready.js");\nconsole.log("total is", require("./price.js").total(3, 2));\n',
};

/** The model calls this tool for the next message, and then answers with the tool's output. */
function nextTurn(name, args) {
  const replies = [{ tools: [{ name, args }] }];
  harness.script = ({ messages }) => replies.shift() ?? { text: `Output: ${messages.at(-1).text}` };
}

test("clone, set up, fix, review, comment, undo, open a pull request, fail a check, fix it, merge, clean up", async () => {
  const github = await startGitHub(join(harness.root, "github"));
  after(() => github.close());
  const url = await github.addRepository("acme/shop", makeRepo(join(harness.root, "source"), SHOP).folder);
  const root = join(harness.root, "code");
  mkdirSync(root);
  writeFiles(harness.root, {
    ".gitconfig": "[user]\nname = test\nemail = test@example.invalid\n",
    ".npmrc": "offline=true\naudit=false\nupdate-notifier=false\n",
  });
  const env = { ...github.env, TILLER_PROJECT_ROOT: root, TILLER_PR_POLL_SECONDS: "1" };
  const { general } = harness;
  let program = await start(env);

  assert.match(await operate(general, "project clone", { url }), /^✓/);
  nextTurn("bash", { command: "sed -i 's/+/*/' price.js && node check.js" });
  const thread = await general.open("Three apples for 2 cost 5", { project: "shop", base: "main" });
  const worktree = repoAt(join(harness.home, "worktrees", thread.id));
  await thread.shows(/^Output: total is 6/);

  const changes = await thread.shows(/\n-# .*Changed 1 file: \+1 −1/);
  const page = await thenShows(thread, () => thread.press(changes, "Review"), /File 1 of 1/);
  assert.match(page.content, /```diff\n.*\n-.*price \+ count;\n\+.*price \* count;/);
  nextTurn("bash", { command: "mv price.js totals.js; echo notes > NOTES.md" });
  await thread.fillIn(await thread.press(page, "Comment"), "Tidy this up");
  await thread.shows(/\n-# .*Changed 2 files/);
  assert.match(thread.read.at(-1), /^Tidy this up[^]*"file":"price.js"/);

  assert.equal(await program.ctrlC(), 0);
  program = await start(env);
  const undone = await undo(thread);
  assert.match(undone.content, /^\*\*Undid 1 message and 3 files/);
  await pressAndRestore(thread, await pressAndRestore(thread, undone, "Redo"), "Take this back");
  assert.equal(worktree.git("status", "--porcelain"), " M price.js");

  harness.proposalScript = () => ({ text: "Multiply the price by the count" });
  const summary = await thread.diff();
  const form = await eventually(async () => {
    const pressed = await thread.press(summary, "Open PR");
    return pressed.callback.data.components[0].component.value.startsWith("Multiply") && pressed;
  });
  await thread.fillIn(form, form.callback.data.components[0].component.value);
  await thread.shows(/^\*\*Opened\*\* \[pull request #1\]/);
  assert.partialDeepStrictEqual(github.pullRequests(), [{ title: "Multiply the price by the count", base: "main" }]);

  github.failCheck(1, "lint", "price.js:1 Missing 'use strict'");
  const failure = await thread.shows(/A check failed:\*\* lint[^]*Missing 'use strict'/);
  await eventually(async () =>
    /🔔.*\n-# pull request needs a fix · shop/.test((await general.command("threads")).original.content),
  );
  nextTurn("bash", { command: "sed -i \"1i 'use strict';\" price.js" });
  await thenShows(thread, () => thread.press(failure, "Fix it"), /\n-# .*Changed 1 file: \+1 −0/);
  assert.deepEqual(
    harness.modelSaw().map((text) => text.slice(0, 12)),
    ["Three apples", "Fix this fai"],
  );
  await thread.pressDiffButton(await thread.diff(), "Update PR", "Use strict mode");

  github.passCheck(1, "lint");
  await thread.press(await thread.shows(/checks passed/), "Merge PR");
  assert.match(await thread.pressDiffButton(await thread.shows(/pull request is merged/), "Clean up"), /^✓ Removed/);
  const clone = repoAt(join(root, "shop"));
  assert.equal(
    repoAt(join(harness.root, "github/repositories/acme/shop.git")).git("show", "main:price.js"),
    "'use strict';\nexports.total = (price, count) => price * count;",
  );
  assert.deepEqual(
    [existsSync(worktree.folder), clone.git("branch"), clone.git("status", "--porcelain")],
    [false, "* main", ""],
  );
  assert.equal(thread.count(/⚠/), 0, thread.shown.join("\n---\n"));
  assert.deepEqual(harness.discord.world.violations, []);
  assert.equal(await program.ctrlC(), 0);
});
