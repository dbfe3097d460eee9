// Seeded sequences of calls, run on real pi and on the simulation's model of it. They must agree after every step.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { openHome } from "../../src/host/home.ts";
import { openSession } from "../../src/worker/pi/open-session.ts";
import { sdk } from "../../src/worker/pi/sdk.ts";
import { NEW_RECORD, Workspace } from "../../src/worker/workspace/workspace.ts";
import { ModelPi } from "../simulation/model-pi.ts";
import { eventually } from "../support/basics.ts";
import { seeded } from "../support/random.ts";
import { usePi } from "../support/real-pi.ts";
import { sessionFeatures } from "../support/session-features.ts";

const SEEDS = Number(process.env.CONTRACT_SEEDS ?? 25);
const STEPS = 40;

const bench = await usePi();
mkdirSync(join(bench.agentDir, "extensions"));
writeFileSync(join(bench.agentDir, "extensions", "holds.js"), "export default (pi) => globalThis.installHolds(pi);");

async function realPi(seed) {
  const waits = new Map();
  const wait = (name, signal) =>
    new Promise((resolve) => {
      const end = (how) => {
        if (waits.get(name) === end) waits.delete(name);
        resolve(how);
      };
      waits.set(name, end);
      signal?.addEventListener("abort", () => end("abort"));
    });
  let inputs = 0;
  let settlings = 0;
  let api;
  globalThis.installHolds = (pi) => {
    api = pi;
    pi.on("input", async () => ({ action: (await wait(`input ${++inputs}`)) === "swallow" ? "handled" : "continue" }));
    pi.on("before_agent_start", () => wait("gap").then(() => {}));
    pi.on("message_start", ({ message }) => (message.role === "user" ? wait("reading") : undefined));
    pi.on("agent_end", () => wait("ending"));
    pi.on("agent_settled", () => wait(`settling ${++settlings}`));
    pi.on("session_before_compact", () => wait("compaction").then(() => ({ cancel: true })));
    const execute = (_id, _args, signal) =>
      wait("tool", signal).then(() => ({ content: [{ type: "text", text: "done" }] }));
    pi.registerTool({
      name: "wait",
      label: "wait",
      description: "Waits.",
      parameters: { type: "object", properties: {} },
      execute,
    });
  };
  const turns = {
    answer: { text: "answer" },
    tool: { tools: [{ name: "wait", args: {} }] },
    error: { status: 400, error: "no" },
  };
  // The last seed's session may still have a request on its way.
  const folder = join(bench.folder, `seed-${seed}-folder`);
  mkdirSync(folder);
  bench.script = async ({ raw, signal }) => (raw.includes(folder) && turns[await wait("model", signal)]) || {};

  const signals = [];
  const file = sdk.SessionManager.open(join(bench.root, `${seed}.jsonl`), bench.root, folder);
  const home = openHome(bench.home);
  const project = { name: "app", folder, approvals: false, spendCap: 0 };
  const context = {
    home,
    projects: [project],
    agentDir: bench.agentDir,
    secretFiles: [],
    features: sessionFeatures,
    children: { killCommands() {} },
  };
  const workspace = new Workspace(home, String(seed), { ...NEW_RECORD, project, folder, worktree: null });
  let pi = null;
  pi = await openSession(context, workspace, file, (signal) => {
    signals.push(signal, { outcome: pi?.takeRunSummary()?.outcome });
    signal.proceed?.();
  });
  return Object.assign(pi, {
    signals,
    waits,
    file,
    release: (name, how) => waits.get(name)(how),
    foreignPrompt: () => api.sendUserMessage("foreign"),
    compact: () => void pi.session.compact().catch(() => {}),
    countRefusal: () => inputs++,
  });
}

function snapshot(pi, signals, entries) {
  const { isStreaming, isCompacting, agent } = pi.session;
  return {
    flags: { isStreaming, isCompacting, narrow: agent.state.isStreaming, isSettling: pi.isSettling },
    waits: [...pi.waits.keys()].sort(),
    history: entries
      .filter(({ type, message }) => type === "message" && message.role !== "system")
      // pi records an aborted request as "aborted" or as "error", depending on how far it had got.
      .map(
        ({ message: { role, tillerId, stopReason } }) =>
          `${role} ${tillerId ?? stopReason?.replace("aborted", "error") ?? ""}`,
      ),
    signals: signals.flatMap(({ kind, id, how, event, outcome }) => {
      if (kind === "recorded") return `${event.kind} ${event.id ?? event.text}`;
      if (outcome) return `settled ${outcome.kind}`;
      return id === undefined ? [] : `${kind} ${id} ${how ?? ""}`;
    }),
  };
}

/** What a driver or an extension could do now, with the releases weighted so that runs get somewhere. */
function choices(model, step) {
  const idle = !model.session.isStreaming && !model.session.isCompacting && !model.isSettling;
  const releases = [...model.waits.keys()].flatMap((name) => {
    const hows = name === "model" ? ["answer", "answer", "tool", "tool", "error"] : ["go", "go", "go", "go"];
    return [...hows, ...(name.startsWith("input") ? ["swallow"] : [])].map((how) => ["release", name, how]);
  });
  const id = `m${step}`;
  const prompts = [
    ["prompt", id, "same words", undefined, {}],
    ["prompt", id, "same words", { streamingBehavior: "steer" }, {}],
    ["foreignPrompt"],
  ];
  const canCompact = idle && model.entries.at(-1)?.message.stopReason === "stop";
  return [
    ...releases,
    ...releases,
    ...(model.isSettling || model.waits.size > 2 ? [] : [...prompts, prompts[1]]),
    ...(step % 3 === 0 ? [["abort"], ["clearQueue"], ["recallQueued"]] : []),
    ["cancel", `m${step - 1}`],
    ...(canCompact ? [["compact"], ["compact"]] : []),
  ];
}

for (let seed = 1; seed <= SEEDS; seed++) {
  test(`the model of pi agrees with real pi, seed ${seed}`, async () => {
    const below = seeded(seed);
    const real = await realPi(seed);
    const signals = [];
    const model = new ModelPi([], (signal) => {
      signals.push(signal, { outcome: model.takeRunSummary()?.outcome });
      signal.proceed?.();
    });
    const trace = [];
    for (let step = 0; step < STEPS; step++) {
      const possible = choices(model, step);
      const [method, ...args] = possible[below(possible.length)];
      trace.push([method, ...args].map((part) => JSON.stringify(part)).join(" "));
      const results = [model[method](...args), real[method](...args)];
      if (method === "cancel" || method === "recallQueued") assert.deepEqual(results[1], results[0], trace.join("\n"));
      // These two end by themselves in real pi.
      for (const name of model.waits.keys()) {
        if (name.startsWith("refusal")) real.countRefusal();
        if (/^(abort|refusal)/.test(name)) model.release(name);
      }
      const expected = snapshot(model, signals, model.entries);
      const actual = () => snapshot(real, real.signals, real.file.getEntries());
      await new Promise(setImmediate);
      await eventually(() => isDeepStrictEqual(actual(), expected)).catch(() => {
        assert.deepEqual(actual(), expected, `${trace.join("\n")}\n${JSON.stringify([actual(), expected], null, 1)}`);
      });
    }
    const ids = (file) => file.getEntries().flatMap(({ message }) => message?.tillerId ?? []);
    assert.deepEqual(ids(sdk.SessionManager.open(real.file.getSessionFile())), ids(real.file));
    real.session.dispose();
  });
}
