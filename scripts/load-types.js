// Node runs TypeScript as it is, except under node_modules. This lifts that exception for our own source, so that the
// package needs no build, and what is installed is what was tested.
import { readFileSync } from "node:fs";
import * as module from "node:module";

const SOURCE = new URL("../src/", import.meta.url).href;

// Compiling pi is a large part of each start.
module.enableCompileCache();

// Node warns that this, and its SQLite, are experimental. No user can mend that, and it would spoil a JSON log.
const printers = process.listeners("warning");
process.removeAllListeners("warning").on("warning", (warning) => {
  if (warning.name !== "ExperimentalWarning") for (const print of printers) print(warning);
});

if (SOURCE.includes("/node_modules/")) {
  module.registerHooks({
    load(url, context, next) {
      if (!url.startsWith(SOURCE) || !url.endsWith(".ts")) return next(url, context);
      const source = module.stripTypeScriptTypes(readFileSync(new URL(url), "utf8"));
      return { format: "module", source, shortCircuit: true };
    },
  });
}
