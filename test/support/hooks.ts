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
      const order = await (await fetch(${JSON.stringify(url)}, { method: "POST", body: JSON.stringify(report) })).json();
      if (!order.code) return order.result;
      report = { held: order.held, value: await (0, eval)(order.code)({ pi, ctx, event }) };
    }
  };
  for (const name of ${JSON.stringify(EVENTS)}) pi.on(name, ask(name));
  pi.registerCommand("hook", { handler: (args, ctx) => ask("command")({ text: args }, ctx) });
}`;

export async function startHooks(agentDir, watch) {
  const seen = [];
  const traps = [];
  const holds = [];

  const server = await listen(async (request) => {
    const report = await request.json();
    if (report.held === undefined) seen.push(report);
    const trap = report.held === undefined && traps.find((each) => each.matches(report));
    if (trap) traps.splice(traps.indexOf(trap), 1);
    const state = trap ? trap.hold : holds[report.held];
    const order = new Promise((answer) => (state ? Object.assign(state, { answer, value: report.value }) : answer({})));
    watch.changed();
    return Response.json(await order);
  });
  mkdirSync(join(agentDir, "extensions"), { recursive: true });
  writeFileSync(join(agentDir, "extensions", "hooks.js"), extension(server.url));

  /** Holds the next such event open until `release`. */
  function hold(name, matches = () => true) {
    const state = { answer: null, value: undefined };
    const held = holds.push(state) - 1;
    traps.push({ hold: state, matches: (report) => report.name === name && matches(report) });
    const reached = () =>
      watch.until(
        () => state.answer,
        () => `${name} was not reached`,
      );
    const answer = async (order) => {
      const send = await reached();
      state.answer = null;
      send(order);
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
      untilQueued: () =>
        run(async ({ ctx }) => {
          while (!ctx.hasPendingMessages()) await new Promise(setImmediate);
        }),
      release: (result) => answer({ result }),
    };
  }

  return { ...server, seen, hold };
}
