#!/usr/bin/env node
import { existsSync } from "node:fs";
import { isNewEnough, OLDEST_NODE } from "../scripts/node-version.js";

if (isNewEnough(process.versions.node)) {
  await import("../scripts/preload.js");
  // Only a clone has the build script. There, the source may have been edited or pulled since the last build.
  if (existsSync(new URL("../scripts/build.js", import.meta.url)))
    await (await import("../scripts/build.js")).ensureBuiltOrExit();
  await import(new URL("../dist/cli/main.js", import.meta.url).href);
} else {
  const message = `tiller needs Node ${OLDEST_NODE} or newer, and this is ${process.versions.node}: install a newer one.`;
  // This Node cannot load the rest of tiller, so this is the only check that `tiller doctor --json` can report.
  const report = { ok: false, checks: [{ name: "node", status: "failed", message }] };
  if (process.argv.includes("--json")) console.log(JSON.stringify(report, null, 2));
  else console.error(message);
  process.exitCode = 1;
}
