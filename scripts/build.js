// Keeps dist/ up to date in a clone. An installed package contains dist/ and does not contain this file.
import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "./root.js";

const DIST = join(ROOT, "dist");
/** Holds the fingerprint of the inputs from which dist/ was built. */
const STAMP = ".fingerprint";
const INPUT_FOLDERS = ["src", "scripts"];
const INPUT_FILES = ["package.json", "package-lock.json", "tsconfig.json", "wrangler.toml"];

/**
 * @param {string} folder
 * @returns {string[]}
 */
function filesIn(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesIn(join(folder, entry.name)) : [join(folder, entry.name)],
  );
}

/**
 * Returns a hash that changes when an input is edited, added or removed, or the dependencies are installed again.
 * It reads no file's content, because it runs at every start.
 * @returns {string}
 */
function fingerprint() {
  const hash = createHash("sha256");
  const files = [...INPUT_FILES, "node_modules/.package-lock.json"].map((name) => join(ROOT, name));
  for (const file of [...files, ...INPUT_FOLDERS.flatMap((name) => filesIn(join(ROOT, name)))]) {
    const stats = statSync(file, { throwIfNoEntry: false });
    hash.update(`${file} ${stats?.size} ${stats?.mtimeMs}\n`);
  }
  return hash.digest("hex");
}

/**
 * Several processes may build and start at the same time, so none may ever see a half-written file.
 * @param {string} path
 * @param {string} text
 * @returns {void}
 */
function writeAtomically(path, text) {
  const temporary = join(DIST, `.${randomUUID()}.tmp`);
  mkdirSync(dirname(join(DIST, path)), { recursive: true });
  writeFileSync(temporary, text);
  renameSync(temporary, join(DIST, path));
}

/**
 * Builds dist/, unless it was built from the current source.
 * @returns {Promise<void>}
 */
export async function ensureBuilt() {
  const current = fingerprint();
  if (existsSync(join(DIST, STAMP)) && readFileSync(join(DIST, STAMP), "utf8") === current) return;
  const { bundleAll } = await import("./bundles.js");
  const files = await bundleAll();
  // If this build is interrupted, dist/ must not pass for the previous build.
  rmSync(join(DIST, STAMP), { force: true });
  for (const [path, text] of files) writeAtomically(path, text);
  const wanted = new Set([...files.keys(), STAMP].map((path) => join(DIST, path)));
  for (const file of filesIn(DIST)) if (!wanted.has(file) && !file.endsWith(".tmp")) rmSync(file, { force: true });
  writeAtomically(STAMP, current);
}

/**
 * Like `ensureBuilt`, but a failure is printed without a stack trace and ends the process.
 * @returns {Promise<void>}
 */
export async function ensureBuiltOrExit() {
  try {
    await ensureBuilt();
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    console.error(`tiller could not be built in ${ROOT}: fix the error above, or run \`npm ci\` there.`);
    process.exit(1);
  }
}
