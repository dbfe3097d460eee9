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
    const family = program.family();
    assert.ok(family.some(isFrozen));
    await act({ kind: "switch", which: "restart" });
    assert.equal(await program.ctrlC(), 0);
    await eventually(() => !family.some(({ pid }) => isAlive(pid)));
    assert.deepEqual(
      readdirSync(root).filter((name) => name.startsWith("tiller-")),
      [],
    );
  });

  test("a killed tiller leaves no frozen worker behind", async () => {
    const { program, act } = await startPlayground();
    await act({ kind: "switch", which: "sleep" });
    const family = program.family();
    const frozen = family.filter(isFrozen);
    assert.ok(frozen.length > 0);
    // Its group holds workerd, which would outlive it. The worker has a group of its own.
    process.kill(-program.pid, "SIGKILL");
    await eventually(() => !frozen.some(({ pid }) => isAlive(pid)));
  });
});
