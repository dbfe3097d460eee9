// The sandbox's network, its background processes, and the questions for the owner.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { answer, calling } from "../../support/examples.ts";
import { writeFiles } from "../../support/repo.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { friend, listed, registry, run, site, system, useTool } from "./system.ts";

const thread = system.newThread();
/** The machine's loopback interface stands in for the internet, so curl must not treat it as the sandbox's own. */
const fetchOf = ({ url }) => `curl -s --noproxy '' ${url}`;
const QUESTION = new RegExp(`May a command connect to.*${site.host}`);

test("a listed host is reached, and the machine's other ports are not", NEEDS_SANDBOX, async () => {
  assert.equal(await run(thread, fetchOf(listed)), "a listed host");
  assert.match(await run(thread, `curl -sS ${site.url}`), /ask for its port with request_access[^]*exited with code 7/);
  assert.equal(site.requests, 0);
});

test(
  "a new host is a question for the owner: Deny, Allow once, and Allow for this project",
  NEEDS_SANDBOX,
  async () => {
    const denied = run(thread, fetchOf(site));
    const question = await thread.shows(QUESTION);
    assert.match((await thread.press(question, "Allow once", friend)).original.content, /owner/);
    await thread.fillIn(await thread.press(question, "Deny", friend), "not that one", friend);
    assert.match(
      await denied,
      /\[The sandbox blocked a connection to 127\.0\.0\.1:\d+: the user denied it \(not that one\)/,
    );
    assert.equal(site.requests, 0);

    for (const label of ["Allow once", "Allow for this project"]) {
      const allowed = run(thread, `${fetchOf(site)}; ${fetchOf(site)}`);
      await answer(thread, QUESTION, label);
      assert.match(await allowed, /^(hello from the site){2}/);
    }
    const other = system.newThread();
    assert.equal(await run(other, fetchOf(site)), "hello from the site");
    await other.command("clear");
  },
);

test("an extension's tool needs the owner's approval until it is allowed for the project", NEEDS_SANDBOX, async () => {
  for (const [label, result] of [
    ["Deny", /denied/],
    ["Allow once", /^ran outside/],
    ["Allow for this project", /^ran outside/],
  ]) {
    const used = useTool(thread, "outside", {});
    await answer(thread, /outside the sandbox/, label, label === "Deny" ? "" : undefined);
    assert.match(await used, result);
  }
  assert.equal(await useTool(thread, "outside", {}), "ran outside");
});

test("npm installs a package from the registry of the user's .npmrc", NEEDS_SANDBOX, async () => {
  const folder = join(system.root, "tarball");
  const manifest = { name: "tiny", version: "1.0.0" };
  writeFiles(folder, { "package/package.json": JSON.stringify(manifest), "package/index.js": "exports.n = 42" });
  const tarball = execFileSync("tar", ["cz", "package"], { cwd: folder });
  const versions = { "1.0.0": { ...manifest, dist: { tarball: `${listed.url}/tiny.tgz` } } };
  registry.respond = ({ url }) =>
    url.endsWith(".tgz")
      ? new Response(tarball)
      : Response.json({ name: "tiny", "dist-tags": { latest: "1.0.0" }, versions });
  const install = "npm install --silent --no-audit --no-fund --no-update-notifier tiny";
  assert.equal(await run(thread, `echo {} > package.json; ${install} && node -p 'require("tiny").n'`), "42\n");
  assert.match(readFileSync(join(system.folder, "package.json"), "utf8"), /"tiny"/);
});

test(
  "a server that one command starts answers the next, is listed by /ps, and ends with its Stop",
  NEEDS_SANDBOX,
  async () => {
    const server = `http.createServer((_, r) => { console.log("served"); r.end("from inside") }).listen(4321, () => fs.writeFileSync("/tmp/up", "x"))`;
    await run(thread, `mkfifo /tmp/up; node -e '${server}' & cat /tmp/up`);
    assert.equal(await run(thread, "curl -s localhost:4321"), "from inside");
    const list = (await thread.command("ps")).original;
    await thread.becomes(list, /^\*\*1 background process\*\*\n.*createServer[^]*port 4321[^]*served/);
    await thread.press(list, "Stop");
    await thread.becomes(list, /^✓ Stopped\.\nNo background processes/);
    assert.match(await run(thread, "curl -s localhost:4321"), /exited with code 7/);
  },
);

test("Stop ends a sandboxed command, and /clear everything that it left running", NEEDS_SANDBOX, async () => {
  const isRunning = (mark) => execFileSync("ps", ["axww"], { encoding: "utf8" }).includes(`sleep ${mark}`);
  const [kept, stopped] = [1, 2].map((last) => `600.${process.pid}${last}`);
  await run(thread, `setsid sleep ${kept} > /dev/null &`);
  system.script = calling("bash", { command: `sleep ${stopped}` });
  await thread.say("wait");
  await eventually(() => isRunning(stopped));
  await thread.command("stop");
  await thread.waitForIdle(/^\*\*Stopped/);
  assert.deepEqual([kept, stopped].map(isRunning), [true, false]);
  await thread.command("clear");
  await eventually(() => !isRunning(kept));
});
