// Node runs TypeScript as it is, except under node_modules. This lifts that exception for our own source, so that the
// package needs no build, and what is installed is what was tested.
import { readFileSync } from "node:fs";
import * as module from "node:module";

const SOURCE = new URL("../src/", import.meta.url).href;

if (SOURCE.includes("/node_modules/")) {
  // The first call warns that the function is experimental, which no user can mend.
  const warn = process.emitWarning.bind(process);
  process.emitWarning = () => {};
  module.stripTypeScriptTypes("");
  process.emitWarning = warn;

  module.registerHooks({
    load(url, context, next) {
      if (!url.startsWith(SOURCE) || !url.endsWith(".ts")) return next(url, context);
      const source = module.stripTypeScriptTypes(readFileSync(new URL(url), "utf8"));
      return { format: "module", source, shortCircuit: true };
    },
  });
}
