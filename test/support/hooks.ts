import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listen } from "../../src/playground/loopback.ts";

const EVENTS = [
  "input",
  "before_agent_start",
  "agent_end",
  "agent_settled",
  "session_start",
  "session_shutdown",
  "session_before_compact",
  "session_before_tree",
];

/**
 * A real pi extension that asks the test what to do at each event, so that a test can hold pi at any moment. It is
 * CommonJS because pi loads Babel to transform an ES module, which would slow down every worker's start.
 */
const extension = (url) => `
module.exports = function (pi) {
  const ask = (name) => async (event, ctx) => {
    let report = { name, file: ctx.sessionManager.getSessionFile(), text: event.text ?? event.prompt };
    for (;;) {
      const instruction = await (await fetch(${JSON.stringify(url)}, { method: "POST", body: JSON.stringify(report) })).json();
      if (!instruction.code) return instruction.result;
      report = { held: instruction.held, value: await (0, eval)(instruction.code)({ pi, ctx, event }) };
    }
  };
  for (const name of ${JSON.stringify(EVENTS)}) pi.on(name, ask(name));
  pi.registerCommand("hook", { handler: (args, ctx) => ask("command")({ text: args }, ctx) });
}`;

export async function startHooks(agentDir, watch) {
  const seen = [];
  const breakpoints = [];
  const holds = [];

  const server = await listen(async (request) => {
    const report = await request.json();
    if (report.held === undefined) seen.push(report);
    const breakpoint = report.held === undefined && breakpoints.find((each) => each.matches(report));
    if (breakpoint) breakpoints.splice(breakpoints.indexOf(breakpoint), 1);
    const state = breakpoint ? breakpoint.hold : holds[report.held];
    const instruction = new Promise((answer) =>
      state ? Object.assign(state, { answer, value: report.value }) : answer({}),
    );
    watch.changed();
    return Response.json(await instruction);
  });
  mkdirSync(join(agentDir, "extensions"), { recursive: true });
  writeFileSync(join(agentDir, "extensions", "hooks.js"), extension(server.url));

  /** Makes pi's handler for the next matching event wait until the test calls `release`. */
  function hold(name, matches = () => true) {
    const state = { answer: null, value: undefined };
    const held = holds.push(state) - 1;
    breakpoints.push({ hold: state, matches: (report) => report.name === name && matches(report) });
    const reached = () =>
      watch.until(
        () => state.answer,
        () => `${name} was not reached`,
      );
    const answer = async (instruction) => {
      const send = await reached();
      state.answer = null;
      send(instruction);
    };
    const run = async (inside) => {
      await answer({ held, code: `(${inside})` });
      await reached();
      return state.value;
    };
    return {
      reached,
      /** Runs a function inside the held handler, in the worker. */
      run,
      /** Resolves when a message is in pi's queue. */
      untilQueued: () =>
        run(async ({ ctx }) => {
          while (!ctx.hasPendingMessages()) await new Promise(setImmediate);
        }),
      release: (result) => answer({ result }),
    };
  }

  return { ...server, seen, hold };
}
