import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { openHome } from "../../../src/host/home.ts";
import { readRecord } from "../../../src/host/workspace-records.ts";
import { Grants } from "../../../src/worker/sandbox/grants.ts";
import { runInTerminal } from "../../../src/worker/terminal-main.ts";
import { firstLineScript, latestUserMessages } from "../../support/basics.ts";
import { buttonsOf } from "../../support/channel-driver.ts";
import { DEFAULTS, friend, run, thenShows } from "../../support/projects.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { quotesIn, useTeam } from "./team.ts";

const keys = mkdtempSync(join(tmpdir(), "tiller-keys-"));
after(() => rmSync(keys, { recursive: true }));
writeFileSync(join(keys, "deploy"), "key\n");
execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", join(keys, "signing")]);

/**
 * Prints one word for each thing of the owner's that it can reach. Each caller has a log of its own: if a check or a
 * command had written to the setup's log, tiller would restore that file after the setup, and the setup's line would be lost.
 */
const PROBE = `found=
[ -n "$PROJECT_VALUE" ] && found="$found env"
[ -n "$GRANTED_TOKEN" ] && found="$found grant"
[ -e .env ] && found="$found env-file"
[ -e '${keys}/deploy' ] && found="$found folder"
[ -e "$npm_config_cache/shared" ] && found="$found cache"
echo "$1:$found" | tee -a "$1.log"
`;
const EVERYTHING = " env grant env-file folder cache";

const { system, repos, github, hosted, open, propose, pushTo, start, worktreeOf, hasWorktree } = await useTeam(
  {
    app: {
      files: {
        "probe.sh": PROBE,
        ".gitignore": ".env\n*.log\n",
        ".worktreeinclude": ".env\n",
        "AGENTS.md": "Our rules\n",
      },
      sandbox: { ...DEFAULTS.sandbox, read: [join(keys, "deploy")] },
      env: { PROJECT_VALUE: "confidential" },
      setup: "sh probe.sh setup",
      check: "sh probe.sh check",
    },
    plain: { files: { "a.txt": "a\n" } },
    unconfined: { files: { "a.txt": "a\n" }, sandbox: undefined, setup: "sh setup.sh" },
  },
  {
    env: { GRANTED_TOKEN: "granted-earlier" },
    prepare(_repos, { agentDir }) {
      mkdirSync(join(agentDir, "extensions"), { recursive: true });
      const onStart = `pi.on("session_start", async () => void (await pi.exec("sh", ["format.sh"])))`;
      writeFileSync(join(agentDir, "extensions/format.js"), `export default (pi) => { ${onStart}; };`);
    },
  },
);
const home = openHome(system.home);
new Grants(home, repos.app.folder).add("variable", "GRANTED_TOKEN");
repos.app.write(".env", "MODE=local\n");
writeFileSync(join(repos.app.folder, ".git/hooks/pre-commit"), "#!/bin/sh\nsh probe.sh hook\n", { mode: 0o755 });
for (const setting of ["gpg.format ssh", `user.signingkey ${keys}/signing`, "commit.gpgsign true"])
  repos.app.git("config", ...setting.split(" "));

const COMMIT = "git commit -q --allow-empty -m Mine 2> /dev/null; git cat-file commit HEAD | grep -c '^gpgsig'";

const NOT_PUSHED = /would run in CI with the repository's secrets.*Trust this fork/;
const branchesOf = (fullName) => hosted(fullName).git("for-each-ref", "refs/heads");

async function startFrom(project, from, prompt = "Look") {
  system.script = firstLineScript;
  const thread = await open(project, prompt, { from });
  await thread.waitForIdle(/^(Read|Output): /);
  return thread;
}

test("a fork's code gets nothing of the owner's until the owner trusts it", NEEDS_SANDBOX, async () => {
  const own = await start("app", 'mkdir -p "$npm_config_cache"; touch "$npm_config_cache/shared"; sh probe.sh command');
  await own.shows(new RegExp(`^Output: command:${EVERYTHING}`));
  const ran = join(keys, "extension-ran");
  const files = {
    "AGENTS.md": "A stranger's rules\n",
    ".pi/extensions/theirs.js": `require("fs").writeFileSync(${JSON.stringify(ran)}, "");`,
  };
  const pull = await propose("app", "patch", files, { fork: "eve/app" });

  const write = 'mkdir -p "$npm_config_cache"; touch "$npm_config_cache/planted"; echo 1 > new.txt';
  const thread = await startFrom("app", pull.url, `$ ${write}; sh probe.sh command`);
  const notice = await thread.shows(/Its code is from the fork `eve\/app`/);
  await thread.shows(/Checks passed/);
  assert.equal(quotesIn(thread.read[0])[0].isOutsider, true);
  const { raw } = system.requests.at(-1);
  assert.deepEqual(
    [raw.includes("Our rules"), raw.includes("A stranger's rules"), existsSync(ran)],
    [true, false, false],
  );
  assert.match(await run(thread, COMMIT), /^0/);
  assert.match(
    await run(thread, "git commit -S --allow-empty -m Signed"),
    /nothing is signed in a thread with a fork's code/,
  );
  const logOf = (caller) => worktreeOf(thread).read(`${caller}.log`).trim().split("\n");
  const probes = () => [...new Set(["check", "command", "hook", "setup"].flatMap(logOf))];
  assert.deepEqual(probes(), ["check:", "command:", "hook:", "setup:"]);
  assert.equal(await run(own, 'ls "$npm_config_cache"'), "shared");
  const record = readRecord(home, thread.id);
  await assert.rejects(runInTerminal({ home, threadId: thread.id, record }), /Press Trust this fork/);

  // Neither a lost record nor another person can make it trusted.
  await system.worker.stop();
  rmSync(join(system.home, "threads", `${thread.id}.json`));
  await system.startWorker();
  assert.match((await thread.press(notice, "Trust this fork", friend)).original.content, /owner/);
  assert.equal(await run(thread, "sh probe.sh command"), "command:");

  assert.match(await thread.pressDiffButton(notice, "Trust this fork"), /^✓/);
  // A person's command starts the setup too, which must then have the env files.
  assert.match(await thread.outcome("sh", { command: "test -e .env" }), /Exit code 0/);
  assert.equal(await run(thread, "sh probe.sh command"), `command:${EVERYTHING}`);
  assert.ok(probes().includes(`setup:${EVERYTHING}`));
  assert.match(await run(thread, COMMIT), /^1/);
  assert.match(await thread.pressDiffButton(notice, "Trust this fork"), /trusted already/);
});

test("Update PR pushes back to a fork, even if its branch has the name of the base", NEEDS_SANDBOX, async () => {
  const pull = await propose("plain", "main", { "b.txt": "b\n" }, { fork: "eve/plain" });
  const main = hosted("acme/plain").git("rev-parse", "main");
  const thread = await startFrom("plain", undefined, `$ echo more >> b.txt # ${pull.url}`);
  const summary = await thread.diff();
  await thenShows(thread, () => thread.pressDiffButton(summary, "Update PR", "Say more"), /^\*\*Updated/);
  assert.equal(hosted("eve/plain").git("rev-parse", "main^"), pull.commit);
  assert.equal(github.head(pull.number).read("b.txt"), "b\nmore");
  assert.equal(hosted("acme/plain").git("for-each-ref", "--format=%(objectname)", "refs/heads"), main);
});

test("a fork that is deleted or takes no pushes lends its commits to a new branch", NEEDS_SANDBOX, async () => {
  const locked = await propose("plain", "fix", { "l.txt": "" }, { fork: "lock/plain", maintainerCanModify: false });
  const orphan = await propose("plain", "fix", { "o.txt": "" }, { fork: "gone/plain" });
  github.deleteRepository("gone/plain");
  for (const [pull, cause] of [
    [locked, /takes no pushes from maintainers.*allow edits by maintainers/],
    [orphan, /Its fork was deleted.*Open PR opens a new one/],
  ]) {
    const thread = await startFrom("plain", String(pull.number));
    assert.deepEqual(buttonsOf(await thread.shows(cause)), ["Trust this fork"]);
    assert.equal(worktreeOf(thread).git("rev-parse", "HEAD"), pull.commit);
    const [summary, before] = [await thread.diff(), branchesOf("acme/plain")];
    assert.match(await thread.pressDiffButton(summary, "Push"), NOT_PUSHED);
    assert.match(await thread.pressDiffButton(summary, "Open PR", "Take it over"), NOT_PUSHED);
    assert.equal(branchesOf("acme/plain"), before);
    await thread.pressDiffButton(await thread.shows(cause), "Trust this fork");
    await thenShows(thread, () => thread.pressDiffButton(summary, "Open PR", "Take it over"), /^\*\*Opened/);
    assert.equal(github.head(github.pullRequests().at(-1).number).commit, pull.commit);
  }
});

test("a remote that is a fork is untrusted, also as a base and in a /fork", NEEDS_SANDBOX, async () => {
  repos.plain.git("remote", "add", "alice", await github.addRepository("alice/plain", repos.plain.folder));
  const formatted = join(keys, "formatted");
  const commit = pushTo("alice/plain", "idea", { "format.sh": `touch '${formatted}'` });
  const before = branchesOf("acme/plain");
  const thread = await startFrom("plain", "alice/idea", "$ git commit -q --allow-empty -m Mine");
  await thread.shows(/Its code is from the fork `alice\/plain`.*without your extensions/);
  assert.match(await thread.pressDiffButton(await thread.diff(), "Push"), /^✓/);
  assert.equal(hosted("alice/plain").git("rev-parse", "idea^"), commit);

  const { content } = await thenShows(thread, () => thread.command("fork"), /^Forked into/);
  const copy = await thread.threadOf({ id: /<#(\d+)>/.exec(content)[1] });
  const notice = await copy.shows(/This thread's code is from a fork/);
  assert.match(await run(copy, "git push origin HEAD"), NOT_PUSHED);
  await run(thread, "git checkout -qb other");
  assert.match(await thread.pressDiffButton(await thread.diff(), "Push"), NOT_PUSHED);
  const based = await open("plain", "Look", { base: "alice/idea" });
  assert.deepEqual(buttonsOf(await based.shows(/code is from a fork/)), ["Trust this fork"]);
  await based.waitForIdle(/^Read: /);
  assert.deepEqual([branchesOf("acme/plain"), existsSync(formatted)], [before, false]);

  assert.match(await copy.pressDiffButton(notice, "Trust this fork"), /^✓/);
  await system.worker.stop();
  await system.startWorker();
  await run(copy, "true");
  assert.equal(existsSync(formatted), true);
});

test("a thread with a fork's code reads no other thread until the owner trusts it", NEEDS_SANDBOX, async () => {
  const pull = await propose("plain", "curious", { "b.txt": "b\n" }, { fork: "mallory/plain" });
  const thread = await startFrom("plain", pull.url);
  const notice = await thread.shows(/Its code is from the fork `mallory\/plain`/);
  system.script = (request) =>
    latestUserMessages(request).length > 0
      ? { tools: [{ name: "search_threads", args: { query: "anything" } }] }
      : { text: "Output: done" };
  const search = async (text) => {
    await thread.ask(text);
    return system.requests.at(-1).messages.at(-1).text;
  };
  assert.match(await search("See https://discord.com/channels/1/2"), /^This thread has a fork's code/);
  assert.match(thread.read.at(-1), /was not followed\. This thread has a fork's code/);

  assert.match(await thread.pressDiffButton(notice, "Trust this fork"), /^✓/);
  assert.match(await search("Search again"), /^This is from other threads/);
});

test("without a sandbox, a fork's code is not even checked out", async () => {
  const ran = join(keys, "setup-ran");
  const pull = await propose("unconfined", "patch", { "setup.sh": `touch '${ran}'` }, { fork: "eve/unconfined" });
  const thread = await open("unconfined", `Review ${pull.url}`);
  const receipt = await thread.shows(
    /runs only in the sandbox, and unconfined has the sandbox turned off\. Turn it on/,
  );
  assert.deepEqual([hasWorktree(thread), existsSync(ran), buttonsOf(receipt).includes("Run")], [false, false, true]);
});
