// npm runs this after `npm install` in a clone, before `npm pack`, and during an install from a git URL.
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { ensureBuiltOrExit } from "./build.js";
import { ROOT } from "./root.js";
import { npmCi } from "./toolchain.js";

/**
 * Works around a bug in `npm install --global GIT_URL`. npm runs a second `npm install` in a temporary clone, and
 * that one inherits --global. It replaces the package's global folder with a link to the clone, which npm deletes
 * afterwards. This function puts an empty folder back, for the first npm to unpack the package into.
 *
 * The first npm must not be unpacking dependencies into that folder meanwhile. It unpacks a package that has
 * "bundleDependencies" before anything else, which is the only reason why package.json has that field.
 * @returns {void}
 */
function removeLinkToTemporaryClone() {
  const { _PACOTE_NO_PREPARE_: gitUrl, npm_config_global_prefix: prefix } = process.env;
  if (!gitUrl || !prefix) return;
  const installed = join(prefix, "lib", "node_modules", "pi-tiller");
  if (!existsSync(installed) || realpathSync(installed) !== ROOT) return;
  unlinkSync(installed);
  mkdirSync(installed);
}

// npm installs no dependencies before `npm pack`, nor in the temporary clone of a global install.
// Without --ignore-scripts, `npm ci` would run this script again.
if (!existsSync(join(ROOT, "node_modules", "esbuild"))) npmCi(process.execPath, ["--ignore-scripts"]);
await ensureBuiltOrExit();
removeLinkToTemporaryClone();
