import assert from "node:assert/strict";
import { test } from "node:test";
import { edgeFeatures } from "../../support/edge-features.ts";
import { sharedThread, system } from "../system.ts";

const commandsIn = (text) => Array.from(text.matchAll(/(?<![\w/.])\/([a-z]+)\b(?![/.]\w)/g), ([, name]) => name);

test("/help is private and short, and it and pi's prompt name only commands that exist", async () => {
  const { original: help } = await system.general.command("help");
  await system.general.becomes(help, /^\*\*Start a task\*\*/);
  assert.ok(help.flags & 64);
  assert.ok(help.content.length < 800, `${help.content.length} characters`);

  const { thread } = await sharedThread();
  await thread.ask("what can I press?");
  const [controls] = /In Discord the user has these controls.*?you are told if it fails/.exec(
    system.requests.at(-1).raw,
  );
  assert.match(controls, /Open PR/);
  const named = [...commandsIn(help.content), ...commandsIn(controls)];
  assert.ok(named.length > 15);
  assert.deepEqual(
    named.filter((name) => !edgeFeatures.commands.has(name)),
    [],
  );
});
