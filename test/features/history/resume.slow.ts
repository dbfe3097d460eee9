// /resume, on a session that pi's print mode has written.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { execa } from "execa";
import { ROOT } from "../../support/program.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem();
await system.discord.gateway.connected();

test("/resume opens a thread on a copy of a terminal's session", async () => {
  const pi = `${ROOT}/node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js`;
  await execa(process.execPath, [pi, "-p", "begun at the desk"], {
    cwd: system.folder,
    env: system.env,
    extendEnv: false,
    stdin: "ignore",
  });
  const { file } = system.hooks.seen.at(-1);
  const original = readFileSync(file, "utf8");

  const [{ value }] = await system.general.suggestions("resume", "session", "desk");
  const thread = await system.general.opened((await system.general.command("resume", { session: value })).original);
  await thread.shows(/^pi last said:\nRead: begun at the desk/);
  await thread.ask("and now the phone");
  assert.deepEqual(thread.read, ["begun at the desk", "and now the phone"]);

  const { original: reply } = await system.general.command("resume", { session: value, prompt: "go on" });
  const second = await system.general.opened(reply);
  await second.waitForIdle(/^Read: .*go on/);
  assert.deepEqual(second.read, ["begun at the desk", "go on"]);
  assert.equal(readFileSync(file, "utf8"), original);
});
