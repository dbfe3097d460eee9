import assert from "node:assert/strict";
import { existsSync, globSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { describe, test } from "node:test";
import { execaSync } from "execa";
import { eventually, isAlive, makeScratch } from "../support/basics.ts";
import { startPlayground } from "../support/playground.ts";
import { makeRepo } from "../support/repo.ts";

const isFrozen = ({ pid }) => execaSync("ps", ["-o", "stat=", "-p", String(pid)]).stdout.includes("T");

describe("while the machine sleeps", () => {
  test("Ctrl-C ends every process and removes the scratch folder, with the edge down too", async () => {
    const { program, act, root } = await startPlayground();
    await act({ kind: "switch", which: "sleep" });
    const tree = program.processTree();
    assert.ok(tree.some(isFrozen));
    await act({ kind: "switch", which: "restart" });
    assert.equal(await program.ctrlC(), 0);
    await eventually(() => !tree.some(({ pid }) => isAlive(pid)));
    assert.deepEqual(
      readdirSync(root).filter((name) => name.startsWith("tiller-")),
      [],
    );
  });

  test("a killed tiller leaves no frozen worker behind", async () => {
    const { program, act } = await startPlayground();
    await act({ kind: "switch", which: "sleep" });
    const tree = program.processTree();
    const frozen = tree.filter(isFrozen);
    assert.ok(frozen.length > 0);
    // Killing tiller's process group also ends workerd, which would otherwise be left running. The worker is not in it.
    process.kill(-program.pid, "SIGKILL");
    await eventually(() => !frozen.some(({ pid }) => isAlive(pid)));
  });
});

/** Reads the page's stream of views until `find` returns something. */
async function findInView(address, find) {
  let unfinished = "";
  for await (const text of (await fetch(address("view"))).body.pipeThrough(new TextDecoderStream())) {
    const events = (unfinished + text).split("\n\n");
    unfinished = events.pop();
    const found = events.map((event) => find(JSON.parse(event.replace(/^data: /, "")))).find(Boolean);
    if (found) return found;
  }
}

test(
  "with no bubblewrap on the PATH, the sample's task is done without a question",
  { skip: process.platform !== "linux" },
  async () => {
    const scratch = makeScratch();
    const bin = join(scratch.root, "bin");
    mkdirSync(bin);
    const programs = process.env.PATH.split(delimiter).flatMap((folder) => globSync(join(folder, "*")));
    for (const [name, [path]] of Map.groupBy(programs, (each) => basename(each)))
      if (name !== "bwrap") symlinkSync(path, join(bin, name));
    const { act, address } = await startPlayground({ scratch, env: { PATH: bin } });
    const channel = await findInView(address, ({ channels }) => channels.find(({ kind }) => kind === "channel"));
    await act({ kind: "say", channelId: channel.id, text: "@pi fix the failing test", files: [], replyTo: null });
    const isQuestion = ({ rows }) => rows.flat().some(({ label }) => /^(Install|Run without)/.test(label));
    const { content } = await findInView(address, ({ channels }) =>
      channels
        .flatMap(({ messages }) => messages)
        .find((each) => isQuestion(each) || each.content.includes("The tests pass")),
    );
    assert.match(content, /The tests pass/);
  },
);

test("Ctrl-C keeps the worktrees of the user's own folder, and says where they are", async () => {
  const scratch = makeScratch();
  makeRepo(scratch.folder).commit({ "notes.txt": "hello\n" }, "Add the notes");
  const { program, act, address } = await startPlayground({ scratch, args: [scratch.folder] });
  const channel = await findInView(address, ({ channels }) => channels.find(({ kind }) => kind === "channel"));
  await act({ kind: "say", channelId: channel.id, text: "@pi hello", files: [], replyTo: null });
  const isAnswered = (each) => JSON.stringify(each).includes("I am a scripted model");
  const thread = await findInView(address, ({ channels }) => channels.find(isAnswered));
  assert.equal(await program.ctrlC(), 0);
  const [, kept] = /worktrees are kept in (.+)\. Copy/.exec(program.output);
  assert.ok(existsSync(join(kept, thread.id, "notes.txt")));
});
