// Each fault's sequence passes on the real source, and has a violation once the fault is planted.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { execaNode } from "execa";
import { FOLDER_FAULTS } from "./faults.ts";
import { runSequence } from "./sequence.ts";

for (const [name, [, , , setup, actions]] of Object.entries(FOLDER_FAULTS)) {
  test(`the oracle catches ${name}`, async () => {
    assert.equal((await runSequence({ setup, actions })).trace, undefined);
    const args = [`--fault=${name}`, "--replay"];
    const { stdout } = await execaNode(join(import.meta.dirname, "main.ts"), args, { nodeOptions: [], reject: false });
    // An error other than a violation would only show that the fault broke the code.
    assert.match(stdout, /\nVIOLATION: (?!\w*Error)/);
  });
}
