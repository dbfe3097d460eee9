// npm runs this after `npm install` in a clone, before `npm pack`, and during an install from a git URL.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ensureBuiltOrExit } from "./build.js";
import { ROOT } from "./root.js";
import { npmCi } from "./toolchain.js";

// npm installs no development dependencies before `npm pack`, nor for a global install from a git URL.
// Without --ignore-scripts, `npm ci` would run this script again.
if (!existsSync(join(ROOT, "node_modules", "esbuild"))) npmCi(process.execPath, ["--ignore-scripts"]);
await ensureBuiltOrExit();
