// Review, the pages of /diff, Comment, Revert file and the proposed commit message.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { buttonsOf } from "../../support/channel-driver.ts";
import { eventually } from "../../support/basics.ts";
import { numberedLines, pressAndRestore, review, thenShows, useProjects } from "../../support/projects.ts";

const FILES = { "a.txt": numberedLines(100), "b.txt": "b\n", "old.txt": numberedLines(9) };
const SECRET = "sk-a-very-secret-key-0123456789";
const { system, repos, start, worktreeOf } = await useProjects(
  { split: { files: FILES, worktree: true }, shared: { files: FILES } },
  { env: { SOME_API_KEY: SECRET } },
);
const { client, world } = system.discord;

async function turnTo(thread, page, label, pattern) {
  await thread.press(page, label);
  await thread.becomes(page, pattern);
}

async function pick(thread, page, value) {
  const { custom_id } = page.components[1].components[0];
  await client.send(client.component(world.owner, page, { custom_id, component_type: 3, values: [String(value)] }));
  await thread.becomes(page, new RegExp(`-# File ${value + 1} of`));
}

test("a run that changed files offers Review, which shows that turn alone, also later", async () => {
  const thread = await start("split", "echo one >> b.txt");
  const first = await thread.shows(/\n-# Changed 1 file: \+1 −0$/);
  await thread.ask("$ ls");
  await thread.ask("$ sed -i 's/line 50/fifty/' a.txt");
  await thread.shows(/\n-# Changed 1 file: \+1 −1$/);
  assert.equal(thread.count(/\n-# Changed/), 2);

  const page = await thenShows(thread, () => thread.press(first, "Review"), /File 1 of 1/);
  assert.equal(page.content, "`b.txt` +1\n```diff\n@@ line 1 @@\n b\n+one\n```\n-# File 1 of 1");
  assert.match((await review(thread, { turn: true })).page.content, /^`a.txt`[^]*-line 50\n\+fifty[^]*File 1 of 1/);
  assert.match((await review(thread)).summary.content, /^\*\*2 files changed/);
});

test("the pages go through every line and file and back, and still turn after a restart", async () => {
  const thread = await start("split", "sed -i 's/^line [1-4]/& x/' a.txt; echo '```' > b.txt; printf '\\0' > c.bin");
  const { page } = await review(thread);
  assert.deepEqual(buttonsOf(page), ["Comment", "Revert file", "1. a.txt", "2. b.txt", "3. c.bin", "Next"]);
  await system.worker.stop();
  assert.match((await thread.press(page, "Next")).original.content, /Could not turn the page: laptop is offline/);
  await system.startWorker();
  let code = "";
  for (let number = 2; /File 1 /.test(page.content); number++) {
    code += page.content;
    await turnTo(thread, page, "Next", new RegExp(`page ${number} of|File 2`));
  }
  assert.equal(code.match(/^\+line \d x/gm).length, 45);
  assert.equal(page.content.match(/```/g).length, 2);
  await turnTo(thread, page, "Back", /File 1 of 3 · page (\d) of \1/);
  await pick(thread, page, 2);
  assert.equal(page.content, "`c.bin` new binary\n-# File 3 of 3");
});

test("Comment reaches pi with the file and the hunk, and no secret reaches a page", async () => {
  const thread = await start("split", 'sed -i "s/line 50/$SOME_API_KEY/" a.txt');
  const { page, summary } = await review(thread);
  assert.doesNotMatch(page.content + Buffer.from(summary.files[0].bytes).toString(), /very-secret/);
  const { original } = await thread.fillIn(await thread.press(page, "Comment"), "Why this?");
  assert.equal(await thread.settled(original), "✓ Read by pi");
  assert.match(original.content, /about `a.txt`\n> Why this\?/);
  const [text, , quote] = thread.read.at(-1).split(/\n+/);
  assert.equal(text, "Why this?");
  assert.partialDeepStrictEqual(JSON.parse(quote), { file: "a.txt" });
  assert.match(JSON.parse(quote).diff, /^@@ line 47 @@[^]*-line 50\n\\ A line is left out here/);
});

test("Revert file puts back a changed, a new and a renamed file, and can be taken back", async () => {
  const thread = await start(
    "split",
    "echo x > b.txt; git commit -qam X; echo new > 'n*w.txt'; mv old.txt renamed.txt",
  );
  const worktree = worktreeOf(thread);
  const { page } = await review(thread);
  const reverted = await pressAndRestore(thread, page, "Revert file");
  assert.match(reverted.content, /^\*\*Reverted 1 file\*\*\n`b.txt` restored/);
  assert.match((await pressAndRestore(thread, page, "Revert file")).content, /Reverted 0 files/);
  for (const file of [1, 2]) {
    await pick(thread, page, file);
    await pressAndRestore(thread, page, "Revert file");
  }
  assert.equal(worktree.git("status", "--porcelain"), " M b.txt");
  assert.match((await thread.diff()).content, /No changes/);
  await pressAndRestore(thread, reverted, "Take this back");
  assert.equal(worktree.read("b.txt"), "x\n");
  await thread.ask("hello");
  assert.match(system.modelSaw().join(), /restored earlier versions of \["b.txt"\]/);
});

test("Revert file never takes a hand edit with it", async () => {
  const repo = repos.shared;
  repo.write("b.txt", "mine\n");
  const thread = await start("shared", "sed -i 's/line 50/pi/' a.txt; echo pi > new.txt");
  const { page } = await review(thread);
  repo.write("a.txt", repo.read("a.txt").replace("line 90", "mine"));
  assert.match((await pressAndRestore(thread, page, "Revert file")).content, /Nothing was changed/);
  await pick(thread, page, 2);
  assert.match(page.content, /^`b.txt` .* †/);
  assert.ok(!buttonsOf(page).includes("Revert file"));

  await pressAndRestore(thread, (await review(thread, { turn: true })).page, "Revert file");
  assert.equal(repo.read("a.txt"), numberedLines(100).replace("line 90", "mine"));
  assert.ok(existsSync(join(repo.folder, "new.txt")));
});

test("1,000 files, a binary and a huge lockfile: any file is a few picks away, and the lockfile comes last", async () => {
  const make =
    "for n in $(seq 1000); do echo $n > f$n; done; seq 300000 > Cargo.lock; head -c 1000000 /dev/urandom > A.bin";
  const thread = await start("split", make);
  const { page, summary } = await review(thread);
  assert.match(summary.content, /^\*\*1002 files changed[^]*and 987 more/);
  assert.match(page.content, /^`f1` new/);
  assert.equal(buttonsOf(page).at(-2), "1002. Cargo.lock");
  await pick(thread, page, 1001);
  assert.ok(Number(/page 1 of (\d+)/.exec(page.content)[1]) < 10);
});

test("Commit proposes what the model wrote from the diff, once, or a list of the files if the model fails", async () => {
  const requests = [];
  const thread = await start("split", "echo proposed-line >> b.txt");
  const proposal = async (summary) =>
    (await thread.press(summary, "Commit")).callback.data.components[0].component.value;
  system.proposalScript = (request) => (requests.push(request), { text: "Add a line to b" });
  const summary = await thread.diff();
  await eventually(async () => (await proposal(summary)) === "Add a line to b");
  await thread.diff();
  assert.equal(requests.length, 1);
  assert.match(requests[0].messages[0].text, /\+proposed-line/);
  assert.doesNotMatch(requests[0].raw, /"tools"/);

  system.proposalScript = () => ({ status: 400, error: "no" });
  await thread.ask("$ echo > c.txt");
  assert.equal(await proposal(await thread.diff()), "Update b.txt and c.txt");
});

test("with thousands of new files, /diff names the folder to ignore, and works once it is ignored", async () => {
  const thread = await start("split", "echo one >> b.txt; mkdir -p web/.cache; cd web/.cache; seq 5001 | xargs touch");
  await thenShows(thread, () => thread.command("diff"), /5,001 of them are in web\/\.cache\/\. Ask pi/);
  await thread.ask("$ echo .cache > .gitignore");
  assert.match((await review(thread)).summary.content, /^\*\*2 files changed/);
});
