#!/usr/bin/env node
import { isNewEnough, OLDEST_NODE } from "../scripts/node-version.js";

if (isNewEnough(process.versions.node)) {
  await import("../scripts/load-types.js");
  await import("../src/cli/main.ts");
} else {
  const message = `tiller needs Node ${OLDEST_NODE} or newer, and this is ${process.versions.node}: install a newer one.`;
  // Nothing else can be loaded, so this is all that `tiller doctor --json` has to report.
  const report = { ok: false, checks: [{ name: "node", status: "failed", message }] };
  if (process.argv.includes("--json")) console.log(JSON.stringify(report, null, 2));
  else console.error(message);
  process.exitCode = 1;
}
