/** Finds the package's own files, whether this code runs from dist/ or, in tests and benchmarks, from src/. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

/** This module is two folders below the root both in src/ and in dist/. */
export const PACKAGE_ROOT = join(import.meta.dirname, "..", "..");

/** The URL of the module that each of tiller's processes imports first. */
export const PRELOAD = pathToFileURL(join(PACKAGE_ROOT, "scripts/preload.js")).href;

// Code that runs from src/ has bypassed the build in bin/tiller.js, so it builds first.
if (import.meta.filename.endsWith(".ts")) await (await import("../../scripts/build.js")).ensureBuilt();

/** The path of a module that scripts/bundles.js builds as an entry point, given its name without an extension. */
export function entryPoint(name: string): string {
  return join(PACKAGE_ROOT, `dist/${name}.js`);
}

/** Reads a file of dist/. */
export function readBuiltFile(path: string): Promise<string> {
  return readFile(join(PACKAGE_ROOT, "dist", path), "utf8");
}
