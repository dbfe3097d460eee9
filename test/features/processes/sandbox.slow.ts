// /ps in a sandboxed project.
import assert from "node:assert/strict";
import { test } from "node:test";
import { NEEDS_SANDBOX } from "../../support/sandbox.ts";
import { run, system } from "../../support/systems/sandbox.ts";

const thread = system.newThread();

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
    await thread.becomes(list, /^✓ The process has ended\.\nNo background processes/);
    assert.match(await run(thread, "curl -s localhost:4321"), /exited with code 7/);
  },
);
