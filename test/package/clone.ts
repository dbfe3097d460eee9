import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../support/program.ts";

const COPIED = "bench bin scripts src test oxlint.config.ts package.json package-lock.json tsconfig.json wrangler.toml";

/** Copies the clone for a test that edits the source. The copy is removed by the hook that `after` registers. */
export function copyClone(scope) {
  const folder = mkdtempSync(join(tmpdir(), "tiller-clone-"));
  scope.after(() => rmSync(folder, { recursive: true }));
  for (const name of COPIED.split(" ")) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  return {
    folder,
    run(command) {
      const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
      const { status, stdout, stderr } = spawnSync(command, { cwd: folder, env, shell: true, encoding: "utf8" });
      return { status, output: stdout + stderr };
    },
  };
}
