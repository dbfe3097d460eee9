import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { addMachine, laptop, move, openThread, settlesOn, system } from "./machines.ts";

const server = await addMachine("server");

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
  "$ (git status --porcelain=v2 --branch; git for-each-ref refs/heads/side refs/tags; git stash list --format='%H %gs'; git diff; git ls-files -s; find . -path ./.git -prune -o ! -name built ! -name '*.log' ! -name .env -printf '%p %y %m %l\\n' | sort; cksum ./-binary) | sha1sum";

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

  assert.match(await move(thread, laptop), /now on \*\*laptop\*\*/);
  await settlesOn(thread, laptop, server);
  assert.equal(await thread.ask("$ cat built"), "Output: laptop");
  assert.equal(await thread.ask(STATE), before);
});
