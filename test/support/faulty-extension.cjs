// An extension whose commands misbehave on request. Tests copy it into pi's folder.
const { spawn } = require("node:child_process");
const { writeFileSync } = require("node:fs");

module.exports = function (pi) {
  const command = (name, handler) => pi.registerCommand(name, { handler });
  const kept = [];
  const forever = (step) => {
    for (;;) step();
  };

  command("throw", () => void setTimeout(() => JSON.parse("{"), 0));
  command("reject", () => void Promise.reject(new Error("nobody catches this")));
  command("exit", () => void setTimeout(() => process.exit(7), 0));
  // The supervisor passes each query on as a `call` message. birpc marks a request with `t: "q"`.
  command("exit-on-call", (_args, ctx) => {
    process.prependListener("message", ({ type, data }) => type === "call" && data.t === "q" && process.exit(7));
    ctx.ui.notify(`listening ${process.pid}`);
  });
  command("tick", (_args, ctx) => void setInterval(() => ctx.isIdle(), 5));
  command("leak", () => forever(() => kept.push(Array.from({ length: 1e5 }, Math.random))));
  command("leak-buffers", () => void setInterval(() => kept.push(Buffer.alloc(2e7, 1)), 20));
  command("ask", async (_args, ctx) => ctx.ui.notify(`confirmed: ${await ctx.ui.confirm("Go on?", "")}`));
  command("watch", (_args, ctx) => ctx.ui.notify(`watcher ${spawn("sleep", ["601"], { stdio: "ignore" }).pid}`));
  command("server", (_args, ctx) => {
    const server = spawn("cat");
    server.stdin.write("initialize\n");
    ctx.ui.notify(`server ${server.pid}`);
  });
  command("pid", (_args, ctx) => ctx.ui.notify(`pid ${process.pid} in ${process.cwd()}`));
  // A frozen process reports nothing, so the command `spin FILE` creates that file first.
  pi.on("tool_call", ({ input }) => {
    const [, marker] = /^spin ?(.*)/.exec(input.command) ?? [];
    if (marker) writeFileSync(marker, "");
    if (marker !== undefined) forever(() => {});
  });
};
