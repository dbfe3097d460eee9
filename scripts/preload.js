// Runs before any other module in each of tiller's processes.
import { enableCompileCache } from "node:module";

// Compiling pi is a large part of each start.
enableCompileCache();

// Node warns that node:sqlite is experimental. Users cannot act on that warning, and it would corrupt a JSON log.
const printers = process.listeners("warning");
process.removeAllListeners("warning").on("warning", (warning) => {
  if (warning.name !== "ExperimentalWarning") for (const print of printers) print(warning);
});
