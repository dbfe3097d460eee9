import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { describeProject } from "../../src/cli/projects.ts";
import { saveSettings } from "../../src/cli/settings-file.ts";
import { readSettings } from "../../src/cli/settings.ts";

const home = mkdtempSync(join(tmpdir(), "tiller-settings-"));
const file = join(home, "settings.json");
after(() => rmSync(home, { recursive: true }));

function read(text, env = {}) {
  writeFileSync(file, text);
  return readSettings({ TILLER_HOME: home, ...env });
}

test("a file with a BOM, comments and pasted values parses like a clean one", () => {
  const clean = read(
    JSON.stringify({
      DISCORD_BOT_TOKEN: "a.b.c",
      TILLER_ALLOW_USERS: ["123456789012345671", "42"],
      TILLER_ALLOW_ROLES: ["7", "8"],
      TILLER_PORT: 8788,
      TILLER_MACHINE_NAME: "café",
      TILLER_GATEWAY: false,
      projects: [{ path: join(home, "app"), spendCap: 2.5 }],
    }),
  );
  assert.deepEqual([clean.TILLER_ALLOW_USERS, clean.TILLER_GATEWAY], [["123456789012345671", "42"], "off"]);
  const lines = [
    "\ufeff{ // mine",
    `"discord_bot_token": " 'Bot a.b.c' ",`,
    '"TILLER_ALLOW_USERS": [123456789012345671, "<@!42>"],',
    '"TILLER_ALLOW_ROLES": "<@&7> 8,",',
    '"TILLER_PORT": 8788.0,',
    '"TILLER_MACHINE_NAME": "\\u001b[32mcafé\\u001b[0m\\u0000",',
    '"TILLER_GATEWAY": "OFF",',
    '"projects": { "path": "app", "spend_cap": 25e-1 },',
    "}",
  ];
  assert.deepEqual(read(lines.join("\r\n")), clean);
});

test("the environment wins over the file, unless its value is empty", () => {
  const settings = read('{ "TILLER_PORT": 1, "TILLER_LOG": "warn" }', { TILLER_PORT: "2", TILLER_LOG: ' "" ' });
  assert.deepEqual([settings.TILLER_PORT, settings.TILLER_LOG], [2, "warn"]);
});

test("an error in the file is described, and the message never quotes the token", () => {
  const token = "a".repeat(70);
  for (const [text, sentence] of [
    ['{\n"TILLER_PROT": 1 }', /line 2: "TILLER_PROT" is not a setting/],
    ['{ "projects": [{ "path": "a", "worktrees": true }] }', /"worktrees" is not a setting/],
    ['{ "TILLER_ALLOW_USERS": [123456789012345680] }', /TILLER_ALLOW_USERS has an id that may have lost digits/],
    ['{ "TILLER_ALLOW_ROLES": 1.2345678901234568e17 }', /TILLER_ALLOW_ROLES has an id that may have lost digits/],
    ['{ "TILLER_PORT": 1, "tiller_port": 2 }', /TILLER_PORT is there twice/],
    [`{ "DISCORD_BOT_TOKEN": ${token} }`, /line 1: this is not JSON/],
    [`{ "${token}": "" }`, /this key is not a setting/],
  ]) {
    assert.throws(
      () => read(text),
      ({ message }) => sentence.test(message) && !message.includes(token),
    );
  }
});

test("a file of nothing but a comment can be saved to", () => {
  writeFileSync(file, "// to do");
  saveSettings(file, { TILLER_PORT: 1 });
  assert.equal(readSettings({ TILLER_HOME: home }).TILLER_PORT, 1);
});

test("sandboxRead takes a list or one line of paths, which start at the home or at the project's folder", () => {
  const folder = join(home, "app");
  for (const sandboxRead of [["~/.m2", "../a, b"], " ~/.m2, ../a, b "]) {
    const settings = read(JSON.stringify({ projects: [{ path: folder, sandbox: true, sandboxRead }] }));
    assert.deepEqual(describeProject(settings, folder, []).sandbox.read, [join(homedir(), ".m2"), join(home, "a, b")]);
  }
});

test("a worktree and the sandbox are the defaults, and are marked as such unless a setting chose", () => {
  const folder = join(home, "app");
  const chosen = (project, env) => {
    const settings = read(JSON.stringify({ projects: project ? [{ path: folder, ...project }] : [] }), env);
    const { worktree, isWorktreeDefault, sandbox } = describeProject(settings, folder, []);
    const describe = (isOn, isDefault) => (isDefault && isOn ? "default" : isOn ? "on" : "off");
    return [describe(worktree, isWorktreeDefault), describe(sandbox, sandbox?.isDefault)];
  };
  const both = (value) => ({ TILLER_WORKTREE: value, TILLER_SANDBOX: value });
  assert.deepEqual(chosen(null), ["default", "default"]);
  assert.deepEqual(chosen({ worktree: null, sandbox: "", sandboxRead: "~/.m2" }), ["default", "default"]);
  assert.deepEqual(chosen(null, both("on")), ["on", "on"]);
  assert.deepEqual(chosen({}, both("off")), ["off", "off"]);
  assert.deepEqual(chosen({ worktree: true, sandbox: true }, both("off")), ["on", "on"]);
  assert.deepEqual(chosen({ worktree: false, sandbox: false }), ["off", "off"]);
});
