// Where tests keep build products between processes and between runs. `npm ci` clears it.
import { enableCompileCache } from "node:module";
import { join } from "node:path";

export const CACHE = join(import.meta.dirname, "..", "..", "node_modules", ".cache", "tiller-tests");
export const COMPILE_CACHE = join(CACHE, "v8");

// This helps only modules that load later, so it has most effect when this file is preloaded with --import.
enableCompileCache(COMPILE_CACHE);
