// The sandbox's network, its background processes, and the questions for the owner.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { eventually } from "../../support/basics.ts";
import { answer, calling } from "../../support/examples.ts";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { friend, listed, run, site, system, useTool } from "../../support/systems/sandbox.ts";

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
