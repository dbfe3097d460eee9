#!/usr/bin/env node
import { isNewEnough, OLDEST_NODE } from "../scripts/node-version.js";

if (isNewEnough(process.versions.node)) {
  await import("../src/cli/main.ts");
} else {
  console.error(
    `tiller needs Node ${OLDEST_NODE} or newer, and this is ${process.versions.node}: install a newer one.`,
  );
  process.exitCode = 1;
}
