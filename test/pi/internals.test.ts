// The parts of pi that the worker uses although pi does not document them. A new release of pi may move any of them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, realpathSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { mock, test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { piFolder } from "../../src/host/paths.ts";
import { refreshMarker } from "../../src/host/processes.ts";
import { builtInExtensions, PI_CLI, sdk, useOutputFiles } from "../../src/worker/pi/sdk.ts";
import { loadServices, markLoginRefreshes } from "../../src/worker/pi/services.ts";
import { flushAfterWrites, onWriteFailure } from "../../src/worker/pi/session-file.ts";
import { outputFilesIn } from "../../src/worker/session/output-files.ts";
import { eventually } from "../support/basics.ts";
import { usePi } from "../support/real-pi.ts";

const { root, folder, agentDir } = await usePi();

test("pi's bundle has the SDK and the command line", () => {
  assert.equal(execFileSync(process.execPath, [PI_CLI, "--version"], { encoding: "utf8" }).trim(), sdk.VERSION);
});

test("a session has the built-in extensions of pi's terminal, in the same order", async () => {
  const own = await import(new URL("extensions/index.js", import.meta.resolve("@earendil-works/pi-coding-agent")));
  const describe = (extensions) => extensions.map((each) => ({ ...each, factory: typeof each.factory }));
  assert.deepEqual(describe(builtInExtensions), describe(own.builtInExtensions));

  const { resourceLoader, modelRuntime } = await loadServices({ folder, agentDir, isTrusted: false });
  const loaded = resourceLoader.getExtensions().extensions.filter(({ path }) => path.startsWith("builtin:"));
  const registered = loaded.flatMap(({ tools, commands }) => [...tools.keys(), ...commands.keys()]);
  for (const name of ["llama", "codemode", "tool_search", "mcp"]) assert.ok(registered.includes(name), name);
  assert.ok(modelRuntime.getProvider("llama.cpp"));
});

test("pi saves a long output through the functions that it is given", async () => {
  const saved = join(root, "outputs");
  await useOutputFiles(outputFilesIn(saved));
  const { details } = await sdk.createBashTool(folder).execute("1", { command: "seq 5000" });
  assert.equal(dirname(details.fullOutputPath), realpathSync(saved));
  assert.match(readFileSync(details.fullOutputPath, "utf8"), /^1\n[^]*\n5000\n$/);
});

test("the worker, which never loads pi, finds the same folder as pi does", (context) => {
  const before = process.env.PI_CODING_AGENT_DIR;
  context.after(() => Object.assign(process.env, { PI_CODING_AGENT_DIR: before ?? "" }));
  for (const value of ["", "~", "~/my pi", agentDir]) {
    process.env.PI_CODING_AGENT_DIR = value;
    assert.equal(piFolder(), sdk.getAgentDir());
  }
});

test("an entry that is changed in _appendEntry is written with the change", () => {
  const manager = sdk.SessionManager.create(folder, root);
  const append = manager._appendEntry.bind(manager);
  manager._appendEntry = (entry) => append(Object.assign(entry, { marked: true }));
  manager.appendCustomEntry("note", {});
  manager.appendMessage({ role: "user", content: "hello", timestamp: 0 });
  const written = sdk.SessionManager.open(manager.getSessionFile()).getEntries();
  assert.deepEqual(
    written.map(({ marked }) => marked),
    [true, true],
  );
});

test("a change of a login is marked for as long as it lasts", async () => {
  const runtime = await sdk.ModelRuntime.create({ authPath: join(agentDir, "auth.json") });
  markLoginRefreshes(runtime, root);
  let wasMarked = false;
  await runtime.credentials.modify("anthropic", async () => {
    wasMarked = existsSync(refreshMarker(root));
  });
  assert.deepEqual([wasMarked, existsSync(refreshMarker(root))], [true, false]);
});

test("a write that fails is reported, and the session file is left as it was", () => {
  const path = join(root, "full.jsonl");
  const manager = sdk.SessionManager.open(path, root, folder);
  const append = () => manager.appendMessage({ role: "user", content: "hello", timestamp: 0 });
  append();
  const [before, causes] = [readFileSync(path, "utf8"), []];
  manager._persist = () => {
    appendFileSync(path, '{"half');
    throw new Error("ENOSPC");
  };
  onWriteFailure(manager, (cause) => causes.push(cause));
  assert.throws(append, /ENOSPC/);
  assert.deepEqual([readFileSync(path, "utf8"), causes], [before, ["could not write its session file (ENOSPC)"]]);
});

test("the session file is flushed after a write, and again after a later one", async (context) => {
  const manager = sdk.SessionManager.open(join(root, "flushed.jsonl"), root, folder);
  const anyFile = await open(PI_CLI);
  const sync = context.mock.method(Object.getPrototypeOf(anyFile), "sync");
  await anyFile.close();
  flushAfterWrites(manager);
  for (const count of [1, 2]) {
    manager.appendMessage({ role: "user", content: "hello", timestamp: 0 });
    await eventually(() => sync.mock.callCount() === count);
  }
});

test("the one refresh at loading finds the logins of models.json and of every extension's provider", async () => {
  const model = { id: "m", name: "m", input: ["text"], reasoning: false, contextWindow: 1e6, maxTokens: 1, cost: {} };
  const provider = { api: "openai-completions", baseUrl: "http://127.0.0.1:1", apiKey: "key", models: [model] };
  const extensionFactories = ["first", "second"].map((name) => async (pi) => {
    await setImmediate();
    pi.registerProvider(name, provider);
  });
  const refreshes = mock.method(sdk.ModelRuntime.prototype, "refresh");
  const { modelRuntime } = await loadServices({ folder, agentDir, isTrusted: false }, { extensionFactories });
  assert.equal(refreshes.mock.callCount(), 1);
  const available = modelRuntime.getAvailableSnapshot().map((each) => each.provider);
  for (const name of ["scripted", "first", "second"]) assert.ok(available.includes(name), name);
  await modelRuntime.refresh({ allowNetwork: false });
  assert.equal(refreshes.mock.callCount(), 2);
  refreshes.mock.restore();
});
