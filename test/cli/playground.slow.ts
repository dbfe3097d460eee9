import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { describe, test } from "node:test";
import { execaSync } from "execa";
import { eventually, isAlive } from "../support/basics.ts";
import { startPlayground } from "../support/playground.ts";

const isFrozen = ({ pid }) => execaSync("ps", ["-o", "stat=", "-p", String(pid)]).stdout.includes("T");

describe("while the machine sleeps", () => {
  test("Ctrl-C ends every process and removes the scratch folder, with the edge down too", async () => {
    const { program, act, root } = await startPlayground();
    await act({ kind: "switch", which: "sleep" });
    const tree = program.processTree();
    assert.ok(tree.some(isFrozen));
    await act({ kind: "switch", which: "restart" });
    assert.equal(await program.ctrlC(), 0);
    await eventually(() => !tree.some(({ pid }) => isAlive(pid)));
    assert.deepEqual(
      readdirSync(root).filter((name) => name.startsWith("tiller-")),
      [],
    );
  });

  test("a killed tiller leaves no frozen worker behind", async () => {
    const { program, act } = await startPlayground();
    await act({ kind: "switch", which: "sleep" });
    const tree = program.processTree();
    const frozen = tree.filter(isFrozen);
    assert.ok(frozen.length > 0);
    // Killing tiller's process group also ends workerd, which would otherwise be left running. The worker is not in it.
    process.kill(-program.pid, "SIGKILL");
    await eventually(() => !frozen.some(({ pid }) => isAlive(pid)));
  });
});
