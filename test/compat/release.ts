import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../../scripts/root.js";

/** Extracts a commit from git history into a temporary folder that shares this checkout's `node_modules`. */
export function extractRelease(commit: string): { root: string; command: string[]; remove: () => void } {
  if (spawnSync("git", ["cat-file", "-e", `${commit}^{commit}`], { cwd: ROOT }).status !== 0) {
    throw new Error(`Commit ${commit} is not in this checkout's history. In a shallow clone: git fetch --unshallow`);
  }
  const root = realpathSync(mkdtempSync(join(tmpdir(), "tiller-release-")));
  const archive = execFileSync("git", ["archive", commit], { cwd: ROOT, maxBuffer: Infinity });
  execFileSync("tar", ["-x", "-C", root], { input: archive });
  symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"));
  const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as { dependencies: object };
  const missing = Object.keys(dependencies).filter((name) => !existsSync(join(ROOT, "node_modules", name)));
  if (missing.length > 0) {
    rmSync(root, { recursive: true, force: true });
    throw new Error(`Release ${commit} needs ${missing.join(", ")}. Keep it in devDependencies, and run npm install.`);
  }
  return {
    root,
    /** The release's own `tiller`, as a program and its first argument. */
    command: [process.execPath, join(root, "bin", "tiller.js")],
    remove: () => rmSync(root, { recursive: true, force: true }),
  };
}
