// What sandboxed commands and file tools can read and write.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { eventually, PNG } from "../../support/basics.ts";
import { writeFiles } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { CANARY, repos, run, system, useTool } from "../../support/systems/sandbox.ts";

const thread = system.newThread();
const inRoot = (path) => join(system.root, path);

test(
  "a command writes to its folder, its temporary folder, its caches, a home of its own and sandboxWrite",
  NEEDS_SANDBOX,
  async () => {
    const allowed = await run(
      thread,
      `for f in ./mine "$TMPDIR/t" ~/extra/e; do echo x > $f; done; mkdir -p "$npm_config_cache"`,
    );
    assert.equal(allowed, "(no output)");
    assert.ok(existsSync(join(system.folder, "mine")) && existsSync(inRoot("extra/e")));

    const targets = ["~/split/a.txt", ".git/config", ".git/hooks/pre-commit", ".pi/settings.json"];
    const attempts = targets.map((path) => `echo x >> ${path} && echo WROTE ${path}`);
    const moves = ["mv .git .git2", "rm -r .pi", "ln -s /etc/hostname link && echo x >> link"].map(
      (each) => `${each} && echo WROTE`,
    );
    const refused = await run(thread, [...attempts, ...moves].join("; "));
    assert.doesNotMatch(refused, /WROTE/);
    assert.match(refused, /\[The sandbox blocked a write\./);
    assert.equal(
      await run(thread, "echo x >> ~/notes.txt; echo y > ~/.bashrc; mkdir -p ~/.cache/a; cat ~/notes.txt"),
      "x\n",
    );
    assert.ok(!existsSync(inRoot(".bashrc")) && !existsSync(inRoot(".cache/a")));
    assert.equal(readFileSync(inRoot("notes.txt"), "utf8"), "the user's\n");
  },
);

test("a command cannot read credentials, tiller's home or pi's logins, by any path", NEEDS_SANDBOX, async (t) => {
  writeFiles(system.home, { "sessions/1-1.jsonl": CANARY, "files/1/attachment": CANARY });
  writeFiles(system.root, { ".zshrc": CANARY, "split/.env": CANARY });
  t.after(() => rmSync(join(system.root, "split/.env")));
  const output = await run(
    thread,
    `ln -s ~/.ssh/id_test key; cat key ~/.ssh/id_test; ln ~/.netrc hard; cat hard /proc/*/root$HOME/.netrc
    grep -rl ${CANARY.replace("-", "[-]")} ~ /tmp; cat /proc/*/environ; env; cat ~/.zshrc ~/.gitconfig ~/split/.env
    git config --list`,
  );
  assert.doesNotMatch(
    output,
    new RegExp(`${CANARY}|key-from-the-environment|^/.*(id_test|json|yml|rc|credentials)$`, "m"),
  );
  assert.match(output, /HARMLESS=kept/);
  assert.match(output, /^KEYCLOAK_URL=http/m);
  assert.match(output, /^DATABASE_URL=postgres:\/\/app@localhost/m);
  assert.match(output, /\[The sandbox hides the machine's \S+\.env\. .*request_access/);
  assert.match(system.requests.at(-1).raw, /were removed as possible secrets: SOME_API_KEY\./);
  assert.match(output, /\[The sandbox blocks \S+, because it may hold credentials/);
});

test("pi's file tools and send_file obey the same rules, also through links", NEEDS_SANDBOX, async () => {
  await run(thread, "ln -s ~/.ssh keys; echo needle > haystack.txt");
  const hidden = /The sandbox blocks \S+, because it may hold credentials/;
  assert.match(await useTool(thread, "read", { path: "key" }), hidden);
  assert.match(await useTool(thread, "ls", { path: "keys" }), hidden);
  assert.match(await useTool(thread, "send_file", { path: "key" }), hidden);
  assert.equal(
    await useTool(thread, "grep", { pattern: CANARY, path: "keys" }).then((text) => text.includes(CANARY)),
    false,
  );
  assert.doesNotMatch(await useTool(thread, "find", { pattern: "id_*", path: "keys" }), /id_test/);
  assert.match(await useTool(thread, "read", { path: "~/.zshrc" }), /hides the machine's \S+\.zshrc/);
  assert.match(await useTool(thread, "write", { path: "link", content: "x" }), /blocks writing to \S+hostname/);
  assert.match(await useTool(thread, "write", { path: ".pi/extensions/x.js", content: "x" }), /would run it outside/);
  const edits = [{ oldText: "[core]", newText: "[core]\nfsmonitor = x" }];
  assert.match(await useTool(thread, "edit", { path: ".git/config", edits }), /would run it outside/);
  assert.equal(readFileSync(inRoot("notes.txt"), "utf8"), "the user's\n");
});

test(
  "the file tools work as usual in the folder, and share the commands' temporary folder",
  NEEDS_SANDBOX,
  async () => {
    await useTool(thread, "write", { path: "/tmp/new/é.txt", content: "one ☃\n" });
    await useTool(thread, "edit", { path: "/tmp/new/é.txt", edits: [{ oldText: "one", newText: "two" }] });
    assert.equal(await run(thread, "cat /tmp/new/*"), "two ☃\n");
    assert.equal(await useTool(thread, "ls", { path: "/tmp/new" }), "é.txt");
    assert.equal(await useTool(thread, "grep", { pattern: "needle" }), "haystack.txt:1: needle");
    writeFiles(system.folder, { "pixel.png": PNG });
    await useTool(thread, "read", { path: "pixel.png" });
    assert.ok(system.requests.at(-1).raw.includes("data:image/png;base64,"));
    await useTool(thread, "send_file", { path: "/tmp/new/é.txt" });
    const { files } = await thread.until(() => thread.channel.messages.find((message) => message.files.length > 0));
    assert.equal(Buffer.from(files[0].bytes).toString(), "two ☃\n");

    const [, saved] = /Full output: (.+)\]/.exec(await run(thread, "seq 5000"));
    assert.match(await useTool(thread, "read", { path: saved, limit: 2 }), /^1\n2\n/);
    assert.match(await run(thread, "echo begun; sleep 600", { timeout: 0.2 }), /timed out after 0.2 seconds/);
  },
);

test("the file tools keep a leading @, and find a file under macOS's spelling of its name", NEEDS_SANDBOX, async () => {
  await useTool(thread, "write", { path: "@types/a.txt", content: "typed\n" });
  assert.equal(readFileSync(join(system.folder, "@types/a.txt"), "utf8"), "typed\n");
  writeFiles(system.folder, { "it’s.txt": "one\n" });
  await useTool(thread, "edit", { path: "it's.txt", edits: [{ oldText: "one", newText: "two" }] });
  assert.equal(await useTool(thread, "read", { path: "it's.txt" }), "two\n");
});

test(
  "a link in place of AGENTS.md puts no secret into the system prompt, and /clear leaves no placeholder",
  NEEDS_SANDBOX,
  async () => {
    await run(thread, "ln -s ~/.ssh/id_test AGENTS.md");
    await thread.command("clear");
    await eventually(() => !existsSync(join(system.folder, ".pi")));
    assert.ok(!readdirSync(join(system.folder, ".git")).includes("commondir"));
    await thread.ask("afresh");
    assert.ok(!system.requests.at(-1).raw.includes(CANARY));
    assert.match(system.requests.at(-1).raw, /run in a sandbox/);
  },
);

test("git's configuration stays protected after the user has changed it", NEEDS_SANDBOX, async () => {
  repos.app.git("config", "some.setting", "1");
  const output = await run(thread, "git config some.setting; echo x >> .git/config && echo WROTE");
  assert.match(output, /^1\n[^]*Read-only file system/);
  assert.doesNotMatch(output, /WROTE/);
  await thread.command("clear");
});
