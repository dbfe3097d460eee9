// With default settings, no secret of a project reaches Discord, and nothing that is hidden is used as if it were the text.
import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { afterEach, test } from "node:test";
import { echoScript, eventually } from "../../support/basics.ts";
import { friend, review, run, thenShows, useDefaultProjects } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";

// Every planted value has "zqzq" in it, and none has a form that a scanner knows.
const planted = (name) => `${name}-zqzq-7-value`;
const KEY = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "pem", type: "pkcs8" });
const ENV = `NODE_ENV=development\nPORT=3000\nSERVICE_KEY=${planted("top")}\n`;
const FILES = { ".gitignore": ".env*\n", "a.txt": "a\n" };
const ROT13 = "tr a-z n-za-m";

const { system, repos, start, worktreeOf } = await useDefaultProjects(
  {
    app: { files: FILES },
    folder: { files: FILES, worktree: false },
    open: { files: FILES, worktree: false, sandbox: undefined },
    vault: { files: { ".gitattributes": "*.private filter=scramble\n" } },
  },
  {
    env: {
      DATABASE_URL: `postgres://app:${planted("url")}@localhost/app`,
      GH_PAT: planted("pat"),
      DB_PASS: "zqzq7pw",
      AWS_SECRET_ACCESS_KEY: `/zqzq${"Ab3dE6gH9".repeat(4).slice(1)}`,
    },
    prepare({ app, folder, vault }, { root }) {
      for (const repo of [app, folder]) {
        repo.write(".env", ENV);
        repo.write("services/api/.env.local", `MAIL_PASSWORD=${planted("deep")}\n`);
        repo.git("remote", "add", "hosted", `https://ann:${planted("remote")}@git.example/app.git`);
      }
      app.git("clone", "-q", "--bare", ".", join(root, "origin.git"));
      app.git("remote", "add", "origin", join(root, "origin.git"));
      app.git("fetch", "-q", "origin");
      for (const step of ["clean", "smudge"]) vault.git("config", `filter.scramble.${step}`, ROT13);
    },
  },
);

const textOf = ({ bytes }) => Buffer.from(bytes).toString();
const sessionOf = (page) => Buffer.from(/id="session-data"[^>]*>([^<]+)/.exec(page)?.[1] ?? "", "base64").toString();
const callTool = (name, args) => (request) =>
  request.messages.at(-1).text === "call it" ? { tools: [{ name, args }] } : echoScript(request);

afterEach(() => {
  for (const { messages } of system.discord.world.channels.values())
    for (const { content, files } of messages) {
      const texts = files.filter(({ name }) => !name.endsWith(".bin")).map(textOf);
      const all = [content, ...texts, ...texts.map(sessionOf)].join("\n");
      assert.equal(/.{0,60}zqzq.{0,20}/.exec(all)?.[0], undefined);
      assert.ok(!all.includes(KEY.split("\n")[2]));
    }
});

test(
  "progress, answers, /file, /sh and /export hide a project's secrets, and show the rest",
  NEEDS_SANDBOX,
  async () => {
    const thread = await start("folder", "cat .env; cut -d= -f2 services/api/.env.local");
    await thread.shows(/^Output: NODE_ENV=development\nPORT=3000\nSERVICE_KEY=\[hidden\]\n\[hidden\]/);

    // The value is new, in a new folder, and is printed without its name while the command still runs.
    const create = "mkdir -p x/y; printf 'NEW_TOKEN=new-zq%s-7-value' zq > x/y/.env; cut -d= -f2 x/y/.env";
    await thread.say(`$ ${create}; echo printed; until [ -e go ]; do sleep 0.1; done; rm go; false`);
    await thread.shows(/^\*\*Working[^]*\[hidden\]\nprinted/);
    repos.folder.write("go", "");
    await thread.waitForIdle(/^Output: \[hidden\]\nprinted/);

    await thenShows(thread, () => thread.command("file", { path: ".env" }), /PORT=3000\nSERVICE_KEY=\[hidden\]/);
    await thenShows(thread, () => thread.command("sh", { command: "cut -d= -f2 .env" }), /3000\n\[hidden\]/);
    const exported = await thenShows(thread, () => thread.command("export"), /Secrets are hidden in the file/);
    const { entries } = JSON.parse(sessionOf(textOf(exported.files[0])));
    assert.match(JSON.stringify(entries), /PORT=3000\\nSERVICE_KEY=\[hidden\]/);
  },
);

test("without a sandbox, the environment's and a remote's secrets are hidden", async () => {
  repos.open.git("remote", "add", "hosted", `https://ann:${planted("other")}@git.example/app.git`);
  const thread = await start("open", "printenv DATABASE_URL GH_PAT DB_PASS AWS_SECRET_ACCESS_KEY");
  await thread.shows(/^Output: postgres:\/\/app:\[hidden\]@localhost\/app(\n\[hidden\]){3}/);
  await thenShows(thread, () => thread.command("file", { path: ".git/config" }), /ann:\[hidden\]@git\.example/);
  await thenShows(thread, () => thread.command("sh", { command: "git remote -v | cut -d: -f3" }), /\[hidden\]@git/);
});

test(
  "send_file hides the secrets in a text file and says so, and leaves a binary file alone",
  NEEDS_SANDBOX,
  async () => {
    const thread = await start("folder", "(printf '\\0'; cat .env) > data.bin");
    const send = (path) => {
      system.script = callTool("send_file", { path });
      return thenShows(thread, () => thread.say("call it"), new RegExp(`^-# .*${path}`));
    };
    const text = await send(".env");
    assert.match(text.content, /Secrets are hidden in the file/);
    assert.equal(textOf(text.files[0]), ENV.replace(planted("top"), "[hidden]"));
    await thread.waitForIdle(/^Output: Sent, with/);
    const binary = await send("data.bin");
    assert.doesNotMatch(binary.content, /hidden/);
    assert.equal(textOf(binary.files[0]), `\0${ENV}`);
    await thread.waitForIdle(/^Output: Sent\./);
  },
);

test("a diff flags hidden lines, and neither a comment nor a proposal passes them on", NEEDS_SANDBOX, async () => {
  repos.folder.write("made.pem", KEY);
  const thread = await start("folder", "cut -d= -f2 .env | tail -1 >> a.txt; echo plain >> a.txt");
  system.proposalScript = () => ({ text: `Extend a\n\nIt has ${planted("top")} now.\nAnd more.` });
  const { summary, page } = await review(thread);
  assert.match(summary.content, /4 added lines have hidden text, marked ⚠: a\.txt, made\.pem[^]*Secrets are hidden/);
  assert.match(page.content, /\n a\n\+\[hidden\] ⚠\n\+plain\n/);
  const proposal = async () => (await thread.press(summary, "Commit")).callback.data.components[0].component.value;
  await eventually(async () => (await proposal()) === "Extend a\n\nAnd more.");

  await thread.settled((await thread.fillIn(await thread.press(page, "Comment"), "Why?")).original);
  assert.match(thread.read.at(-1), /A line is left out here[^]*\+plain/);
  assert.doesNotMatch(thread.read.at(-1), /\[hidden/);
  await thread.waitForIdle(/^Read: Why/);
});

test("a command with a hidden part is not offered for running outside the sandbox", NEEDS_SANDBOX, async () => {
  const thread = await start("folder", "echo 'MY_SECRET=\"touch zq''zq-escaped\"' > .env.more");
  system.script = callTool("request_access", { kind: "command", target: "ls; touch zqzq-escaped", reason: "To list" });
  await thread.say("call it");
  await thread.waitForIdle(/^Output: This was refused without asking anyone/);
  assert.deepEqual([thread.count(/May pi run/), thread.count(/so it was refused/)], [0, 1]);
});

test("Review and /file never show the plain text of a file that a git filter encrypts", NEEDS_SANDBOX, async () => {
  const thread = await start("vault", "printf 'plain zq%s' zq > 'my notes.private'; echo b > z.txt");
  const { summary, page } = await review(thread, { turn: true });
  assert.match(summary.content, /a git filter encrypts them: my notes\.private/);
  assert.match(page.content, /Not shown: a git filter encrypts it/);
  assert.match(textOf(summary.files[0]), /^\+b$/m);
  assert.match((await review(thread)).page.content, /\+cynva mdmd/);
  assert.match(await thread.outcome("file", { path: "my notes.private" }), /a git filter encrypts my notes/);
  assert.equal(await run(thread, "wc -c < 'my notes.private'"), "10");
});

const STOPPED = /This (commit|push) adds what looks like a secret/;
const onRemote = () => repos.app.git("ls-remote", "--heads", "origin", "tiller/*", "add-mail");

/** Does something that stops at a secret, and returns the question and what `act` resolves to. */
async function stopAt(thread, act) {
  let outcome;
  const question = await thenShows(thread, () => void (outcome = act()), STOPPED);
  return { question, outcome };
}

test("Commit and Push stop at a secret that the thread added, until the owner goes on", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "printf 'one\\ntop-zq%s-7-value\\n' zq > config.txt");
  const commit = async () => thread.pressDiffButton(await thread.diff(), "Commit", "Add the config");
  const refused = await stopAt(thread, commit);
  assert.match(refused.question.content, /`config\.txt:2`/);
  assert.match(
    (await thread.press(refused.question, "Commit anyway", friend)).original.content,
    /Only the bot's owner/,
  );
  await thread.press(refused.question, "Cancel", friend);
  assert.match(await refused.outcome, /nothing was committed, because there is a secret in config\.txt:2/);
  assert.equal(worktreeOf(thread).git("log", "-1", "--format=%s"), "First");

  const allowed = await stopAt(thread, commit);
  await thread.press(allowed.question, "Commit anyway");
  assert.match(await allowed.outcome, /Committed 1 file/);
  assert.equal(repos.app.git("show", `tiller/${thread.id}:config.txt`), `one\n${planted("top")}`);

  const own = await stopAt(thread, () =>
    run(thread, "git rm -q config.txt; git commit -qm Remove; git push origin HEAD"),
  );
  await thread.press(own.question, "Cancel");
  assert.match(await own.outcome, /nothing was pushed, because there is a secret in config\.txt:2/);
  assert.equal(onRemote(), "");

  const pushed = await stopAt(thread, async () => thread.pressDiffButton(await thread.diff(), "Push"));
  await thread.press(pushed.question, "Push anyway");
  assert.match(await pushed.outcome, /Pushed/);
  assert.match(onRemote(), new RegExp(thread.id));
});

test("Open PR asks once about a secret that it commits and pushes", NEEDS_SANDBOX, async () => {
  const thread = await start("app", "printf 'deep-zq%s-7-value' zq > mail.txt");
  const { question, outcome } = await stopAt(thread, async () =>
    thread.pressDiffButton(await thread.diff(), "Open PR", { text: "Add mail", branch: "add-mail" }),
  );
  assert.doesNotMatch(onRemote(), /add-mail/);
  await thread.press(question, "Push anyway");
  assert.match(await outcome, /Pushed/);
  assert.match(onRemote(), /add-mail/);
  assert.equal(thread.count(STOPPED), 1);
});
