// What a move takes along, and when it is refused. crashes.slow.ts has the failures on the way.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { GO_ON_AFTER_PAUSE } from "../../../src/features/move/edge/handover.ts";
import { listPrepared } from "../../../src/features/worktrees/worker/prepared.ts";
import { PROTOCOL_VERSION } from "../../../src/protocol/frames.ts";
import { echoScript, eventually, firstLineScript, latestUserMessages } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { thenShows } from "../../support/projects.ts";
import { writeFiles } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { addSchedule, respondTo } from "../../support/triggers.ts";
import {
  addMachine,
  beginMove,
  friend,
  github,
  hubRows,
  laptop,
  move,
  newGate,
  openThread,
  readOn,
  setCheckoutHook,
  setOnline,
  settlesOn,
  system,
} from "./machines.ts";

const needs = (program) => ({ skip: spawnSync(program, ["--version"]).status !== 0 && `${program} is not installed` });
const unpacking = newGate("unpacking");
const server = await addMachine("server");
setCheckoutHook(server, unpacking.command);

const WORK = [
  "echo one > one.txt && git add . && git commit -qm One",
  "git tag -a -m Tagged v1 && git branch side && git checkout -q side && echo s > side.txt && git add . && git commit -qm Side && git checkout -q -",
  "echo first >> a.txt && git stash push -qm 'first idea' && echo u > u.txt && git stash push -qum 'second idea'",
  "echo staged >> a.txt && git add a.txt && echo unstaged >> a.txt",
  "rm -r old && echo file > old && echo later > 'näme with space.txt' && git add -N 'näme with space.txt'",
  "printf '\\0\\377' > ./-binary && chmod 700 ./-binary && chmod 600 README.md && ln -s /etc/passwd link",
  "git init -q inner && echo i > inner/i.txt",
].join(" && ");

const STATE =
  "$ (git status --porcelain=v2 --branch; git for-each-ref refs/heads/side refs/tags; git stash list --format='%H %gs'; git diff; git ls-files -sv; ls -l ./-binary README.md a.txt link old | cut -c1-10; readlink link; cksum ./-binary inner/i.txt; git -C inner status --short) | cksum";

test("a thread moves with all of its work, says what stayed behind, and moves back", async () => {
  // The server lacks the commit at which the thread starts.
  laptop.repo.commit({ "late.txt": "late\n" }, "Not on the server");
  const thread = await openThread(WORK);
  const before = await thread.ask(STATE);
  await thread.ask("$ echo notes > debug.log; echo API_KEY=k3y-9f8e7d6c5b4a39281706 > .env; cat .env; (sleep 600 &)");
  await thread.outcome("cap", { dollars: 7 });
  const { spent, model } = laptop.recordOf(thread);

  const outcome = await move(thread, server);
  assert.match(outcome, /now on \*\*server\*\*/);
  assert.match(outcome, /Ignored files: `built`, `debug.log`\n- Files with secrets: `.env`\n- Processes.*`sleep 600`/);
  assert.match(outcome, /`\/undo` reaches back to this move/);
  await settlesOn(thread, server, laptop);
  const record = server.recordOf(thread);
  assert.deepEqual([record.spent, record.model, record.cap], [spent, model, 7]);
  const kept = join(laptop.home.leftBehind, /left-behind\/([\d-]+)`/.exec(outcome)[1], "files");
  assert.equal(readFileSync(join(kept, "debug.log"), "utf8"), "notes\n");
  assert.match(readFileSync(join(kept, ".env"), "utf8"), /k3y-9f8e/);

  assert.equal(await thread.ask("$ cat built; ls .env debug.log 2>/dev/null; true"), "Output: server");
  const { raw } = system.requests.at(-1);
  assert.match(raw, /first idea/);
  assert.match(raw, /has moved to another machine/);
  assert.doesNotMatch(raw, /k3y-9f8e/);
  assert.match(await thread.status(), /server/);

  assert.equal(await thread.ask(STATE), before);

  assert.match(await move(thread, laptop), /now on \*\*laptop\*\*/);
  await settlesOn(thread, laptop, server);
  assert.equal(await thread.ask("$ cat built"), "Output: laptop");
  assert.equal(await thread.ask(STATE), before);
});

test("a run stops after its step and goes on there, and what was sent meanwhile is read once and in order", async () => {
  const thread = await openThread();
  const step = newGate("step");
  step.close();
  const prompt = `$ ${step.command}; echo ran >> steps.txt`;
  await thread.say(prompt);
  await step.reached();
  await thread.becomes(await thread.say("first"), /⏳/);
  const outcome = await beginMove(thread, server);
  await thread.shows(/waiting for the current step to end/);
  await thread.becomes(await thread.say("second"), /Waiting for the move to server/);
  assert.match((await thread.command("move", { machine: "server" })).original.content, /already moving/);
  // The pause is requested when the first message has been taken back, and a query follows it to the session.
  await eventually(async () => !JSON.stringify((await system.probe(thread)).rows).includes("submitted"));
  await thread.command("ps");
  step.open();

  assert.match(await outcome(), /now on \*\*server/);
  await thread.waitForIdle(/^Read: .*second/);
  assert.deepEqual(readOn(server, thread).slice(1), [prompt, GO_ON_AFTER_PAUSE, "first", "second"]);
  assert.equal(server.worktreeOf(thread).read("steps.txt"), "ran\n");
  assert.equal(thread.count(/^Output: /), 1);
});

test("Cancel and Stop end a move, and only a machine that is due gets its pieces", NEEDS_SANDBOX, async () => {
  const thread = await openThread("echo work > work.txt");
  unpacking.close();
  const cancelled = await beginMove(thread, server);
  await unpacking.reached();
  const { key } = (await hubRows("move-pieces")).find((row) => row.key.startsWith(thread.id));
  const url = `${system.edge.url}/threads/${thread.id}/moves/${key.split("-")[1]}/pieces/0?protocol=${PROTOCOL_VERSION}`;
  const statusFor = async (token, init) =>
    (await fetch(url, { headers: { authorization: `Bearer ${token}` }, ...init })).status;
  assert.deepEqual(
    [
      await statusFor(server.token),
      await statusFor(system.token),
      await statusFor(server.token, { method: "PUT", body: "" }),
    ],
    [200, 403, 403],
  );
  await thread.say("kept");
  await thread.press(await thread.shows(/is unpacking it/), "Cancel");
  assert.match(await cancelled(), /stays on \*\*laptop\*\*\. The move was cancelled/);
  await thread.waitForIdle(/^Read: kept/);
  await settlesOn(thread, laptop, server);

  unpacking.close();
  const stopped = await beginMove(thread, server);
  await unpacking.reached();
  const unread = await thread.say("returned");
  await thread.command("stop");
  assert.match(await stopped(), /stays on \*\*laptop/);
  assert.match(await thread.settled(unread), /^↩/);
  await settlesOn(thread, laptop, server);
  unpacking.open();
  assert.equal(await thread.ask("$ cat work.txt"), "Output: work");
});

test("an edit on the source during the move is kept, and /undo reaches back only to the move", async () => {
  const thread = await openThread("echo pi > work.txt");
  unpacking.close();
  const outcome = await beginMove(thread, server);
  await unpacking.reached();
  laptop.worktreeOf(thread).write("by-hand.txt", "mine\n");
  unpacking.open();
  assert.match(await outcome(), /now on \*\*server/);
  await settlesOn(thread, server, laptop);
  const kept = spawnSync("sh", ["-c", `cat ${thread.id}-*/worktree/by-hand.txt`], { cwd: laptop.home.leftBehind });
  assert.equal(kept.stdout.toString(), "mine\n");

  await thread.ask("$ echo later > later.txt");
  assert.match(await thread.outcome("undo"), /^✓/);
  assert.equal(existsSync(join(server.worktreeOf(thread).folder, "later.txt")), false);
  await thread.outcome("undo");
  await thread.shows(/echo pi > work\.txt.*\n-# Some of this has no snapshot/);
  assert.equal(server.worktreeOf(thread).read("work.txt"), "pi\n");
});

test(
  "its pull request and its schedules follow the thread, and its branch can be pushed there",
  needs("gh"),
  async () => {
    const thread = await openThread("echo 1 > one.txt");
    const summary = await thread.diff();
    await thenShows(
      thread,
      () => thread.pressDiffButton(summary, "Open PR", { text: "Add one", branch: "add one" }),
      /^\*\*Opened.*pull request/,
    );
    const { schedule } = await addSchedule(thread, "in 2 hours", "check the deploy");
    const [{ number }] = github.pullRequests();
    assert.match(await move(thread, server), /now on \*\*server/);
    await settlesOn(thread, server, laptop);

    github.failCheck(number, "test", "Expected 3, got 2");
    await thread.shows(/A check failed:\*\* test/);
    await thread.ask("$ echo 2 > two.txt && git add . && git commit -qm Two");
    const after = await thread.diff();
    assert.match(after.content, /two\.txt/);
    assert.match(await thread.pressDiffButton(after, "Push"), /^✓/);
    assert.equal(github.head(number).read("two.txt").trim(), "2");
    assert.equal(thread.count(/A check failed:/), 1);

    const [{ value }] = await hubRows("triggers");
    assert.equal(JSON.parse(value).target.project, "server-app");
    system.script = firstLineScript;
    await thread.command("schedule run", { schedule: String(schedule) });
    await thread.waitForIdle(/^Read: check the deploy/);
    assert.equal(readOn(server, thread).at(-1), "check the deploy");
  },
);

test(
  "LFS objects, a conflict in the index and a detached HEAD arrive, and git's configuration does not",
  needs("git-lfs"),
  async () => {
    for (const { repo } of [laptop, server]) repo.git("lfs", "install", "--local", "--skip-repo");
    const thread = await openThread(
      [
        "git lfs track '*.bin' && head -c 1500000 /dev/urandom > big.bin && git add . && git commit -qm Big",
        "echo x > a.txt && git stash -q && echo y > a.txt && git commit -qam Y && git checkout -q --detach",
        "git config alias.planted status && echo true > .git/hooks/planted; git stash pop",
      ].join(" && "),
    );
    const state = "$ cksum big.bin a.txt; git ls-files -u; git status --short --branch; git lfs fsck --objects";
    const before = await thread.ask(state);
    assert.match(before, /1500000 big\.bin[^]*UU a\.txt/);
    assert.match(await move(thread, server), /now on \*\*server/);
    assert.equal(await thread.ask(state), before);
    assert.doesNotMatch(await thread.ask("$ cat .git/config; ls .git/hooks"), /planted/);
    for (const { repo } of [laptop, server]) repo.git("config", "--remove-section", "filter.lfs");
  },
);

test("a plan that waits for approval still holds after the move, and the work is merged on the target", async () => {
  const thread = await openThread("echo early > early.txt");
  const write = { tools: [{ name: "write", args: { path: "planned.txt", content: "done\n" } }] };
  system.script = (request) => (latestUserMessages(request).length > 0 ? write : firstLineScript(request));
  await thread.command("pi", { prompt: "Add a file", plan: true });
  await thread.waitForIdle(/This is a plan\./);
  assert.match(await move(thread, server), /now on \*\*server/);
  const revised = await thenShows(thread, () => thread.say("Shorter, please"), /This is a plan\./);
  assert.equal(existsSync(join(server.worktreeOf(thread).folder, "planned.txt")), false);
  await thread.press(revised, "Approve");
  await thread.waitForIdle(/^Output: .*planned\.txt/);

  system.script = echoScript;
  await thread.ask("$ git add . && git commit -qm Planned");
  assert.match(await thread.pressDiffButton(await thread.diff(), "Merge"), /^✓/);
  assert.deepEqual([server.repo.read("early.txt"), server.repo.read("planned.txt")], ["early\n", "done\n"]);
});

test("a thread whose worktree was cleaned up moves with its history, and gets a new worktree there", async () => {
  const thread = await openThread();
  const { client, world } = system.discord;
  const cleanUp = { custom_id: "clean-up:", component_type: 2 };
  const { original } = await client.send(client.component(world.owner, thread.channel.messages.at(-1), cleanUp));
  assert.match(await thread.settled(original), /^✓ Removed/);
  const attachment = join(thread.id, "123", "spec.txt");
  writeFiles(laptop.home.files, { [attachment]: "the spec" });
  assert.match(await move(thread, server), /now on \*\*server/);
  assert.equal(await thread.ask("$ cat built"), "Output: server");
  assert.deepEqual(readOn(server, thread), ["$ true; echo ready", "$ cat built"]);
  assert.equal(readFileSync(join(server.home.files, attachment), "utf8"), "the spec");
});

test("a move that cannot work is refused, and disturbs nothing", async () => {
  const desk = await addMachine("desk", { isUnrelated: true, users: [system.discord.world.owner.id] });
  const thread = await openThread("(sleep 600 &); dd if=/dev/null of=huge.dat bs=1048576 seek=201");
  const refusal = async (machine, place, user) => (await place.command("move", { machine }, user)).original.content;
  const suggested = async (user) =>
    (await thread.suggestions("move", "machine", "", user)).map(({ value }) => value).sort();
  assert.deepEqual([await suggested(), await suggested(friend)], [["desk", "server"], ["server"]]);
  assert.match(await refusal("desk", thread, friend), /No one machine that admits you/);
  assert.match(await refusal(" LAPTOP ", thread), /already on \*\*laptop/);
  assert.match(await refusal("server", system.newThread()), /has not begun/);
  const shared = await system.newChannel().open("hi", { project: "My App (v2)", worktree: false });
  await shared.waitForIdle(/^Read: hi/);
  assert.match(await refusal("server", shared), /Only a thread with a worktree/);

  assert.match(await move(thread, server), /stays on \*\*laptop.*the limit is 200 MiB\. Most of it is huge\.dat/);
  await thread.ask("$ rm huge.dat");
  assert.match(await move(thread, desk), /\*\*desk\*\*: none of its projects has a commit in common/);
  await thread.ask("$ git bisect start");
  assert.match(await move(thread, server), /in the middle of a bisect/);
  await thread.becomes((await thread.command("ps")).original, /sleep 600/);
  await settlesOn(thread, laptop, server);
});

test(
  "what was written in a sandbox leaves it only for the owner, and a fork's code never does",
  NEEDS_SANDBOX,
  async () => {
    const bare = await addMachine("bare", { sandbox: undefined });
    const thread = await openThread();
    assert.match(await move(thread, bare, friend), /stays on \*\*laptop.*has no sandbox there/);
    assert.match(await move(thread, bare), /now on \*\*bare[^]*⚠ The project has no sandbox/);

    const fork = await openThread();
    await fork.command("clear");
    await eventually(() => laptop.recordOf(fork).session === null);
    const record = laptop.recordOf(fork);
    const distrusted = { ...record, worktree: { ...record.worktree, isUntrusted: true }, approvedTools: ["bash"] };
    writeFileSync(join(laptop.home.threads, `${fork.id}.json`), JSON.stringify(distrusted));
    assert.match(await move(fork, bare), /stays on \*\*laptop.*a fork's code/);
    assert.match(await move(fork, server), /now on \*\*server/);
    assert.equal(await fork.ask("$ echo hello"), "Output: hello");
    const { worktree, approvedTools } = server.recordOf(fork);
    assert.deepEqual([worktree.isUntrusted, approvedTools], [true, []]);
  },
);

test("commits that only the source's branch has are not left behind, and a record cannot name a payer", async () => {
  const thread = await openThread("echo one > one.txt && git add . && git commit -qm One");
  await eventually(() => laptop.repo.git("branch", "--list", `tiller/${thread.id}`));
  await thread.command("clear");
  await eventually(() => laptop.recordOf(thread).session === null);
  const [file, record] = [join(laptop.home.threads, `${thread.id}.json`), laptop.recordOf(thread)];
  writeFileSync(file, JSON.stringify({ ...record, payerId: "../other" }));
  assert.match(await move(thread, server), /stays on \*\*laptop.*not a thread that it can use/);
  await settlesOn(thread, laptop, server);

  writeFileSync(file, JSON.stringify(record));
  rmSync(record.worktree.path, { recursive: true });
  assert.match(await move(thread, server), /stays on \*\*laptop.*commits are only on the branch/);
  await thread.ask("$ echo restored");
  assert.match(await move(thread, server), /now on \*\*server/);
  assert.equal(server.worktreeOf(thread).read("one.txt"), "one\n");
});

test("a thread that took a prepared worktree leaves nothing of it behind, and comes back", NEEDS_SANDBOX, async () => {
  const warm = await addMachine("warm", { preparesWorktrees: true });
  await openThread("true", "warm-app");
  const { id } = await eventually(() => listPrepared(warm.home)[0]);
  const thread = await openThread("echo work > work.txt", "warm-app");
  assert.equal(basename(warm.recordOf(thread).worktree.path), id);
  assert.match(await move(thread, server), /now on \*\*server\*\*, in `server-app`/);
  await settlesOn(thread, server, warm);
  const remains = readdirSync(warm.home.worktrees).filter((name) => name.startsWith(id) || name.startsWith(thread.id));
  assert.deepEqual(remains, []);
  assert.match(await move(thread, warm), /now on \*\*warm/);
  assert.equal(await thread.ask("$ cat work.txt built"), "Output: work\nwarm");
});

test("the target's setup replaces none of the thread's work, and files that a setup has set aside hold the move", async () => {
  const rough = await addMachine("rough", { setup: "echo setup | tee a.txt own.txt > built" });
  const thread = await openThread("echo mine | tee a.txt own.txt > .git/tiller-saved-files.tar");
  assert.match(await move(thread, rough), /stays on \*\*laptop.*an unfinished setup/);
  await thread.ask("$ rm .git/tiller-saved-files.tar");
  assert.match(await move(thread, rough), /now on \*\*rough/);
  assert.equal(await thread.ask("$ cat a.txt own.txt built"), "Output: mine\nmine\nsetup");
});

test("a source that was away keeps its copy if the target has been revoked meanwhile", async () => {
  const rented = await addMachine("rented");
  setCheckoutHook(rented, unpacking.command);
  const thread = await openThread("echo work > work.txt");
  unpacking.close();
  const outcome = await beginMove(thread, rented);
  await unpacking.reached();
  setOnline(laptop, false);
  unpacking.open();
  assert.match(await outcome(), /now on \*\*rented/);
  const ownRows = async () => (await hubRows("moves")).filter(({ key }) => key.startsWith(thread.id));
  await eventually(async () => (await ownRows()).some(({ value }) => JSON.parse(value).order.step === "release"));
  await respondTo(system.general, "machine revoke", { name: "rented" });
  await eventually(async () => (await ownRows()).length === 0);
  setOnline(laptop, true);
  await thread.say("anyone there?");
  await thread.shows(/revoked/);
  await thread.command("clear");
  assert.equal(await thread.ask("$ cat work.txt"), "Output: work");
});

test("an offer to copy one machine's env files never copies another's", async () => {
  for (const { repo, name } of [laptop, server]) {
    repo.write(".git/info/exclude", ".env\n");
    repo.write(".env", `MACHINE=${name}\n`);
  }
  const thread = await openThread();
  const offer = await thread.shows(/Copy the project's env files/);
  assert.match(await move(thread, server), /now on \*\*server/);
  const [copy] = buttonsOf(offer);
  await thread.becomes((await thread.press(offer, copy)).original, /the machine that this thread has left/);
  const second = await thenShows(thread, () => thread.ask("$ true"), /Copy the project's env files/);
  assert.match(await thread.settled((await thread.press(second, copy)).original), /^✓ Copied 1 env file/);
  assert.equal(server.worktreeOf(thread).read(".env"), "MACHINE=server\n");
});
