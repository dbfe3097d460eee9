// Installs what a fresh clone lacks: a Node that is new enough, and the dependencies. It runs on Node 20.
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { ensureBuiltOrExit } from "./build.js";
import { isNewEnough, OLDEST_NODE } from "./node-version.js";
import { ROOT } from "./root.js";

const nodeHome = join(ROOT, ".node");
const sources = [
  {
    name: "conda-forge",
    node: join(nodeHome, "bin", "node"),
    command: "micromamba",
    args: ["create", "--yes", "--quiet", "--prefix", nodeHome, "--channel", "conda-forge", "nodejs=24"],
  },
  {
    name: "npm",
    node: join(nodeHome, "node_modules", "node", "bin", "node"),
    command: "npm",
    args: ["install", "--no-save", "--prefix", nodeHome, "node@24"],
  },
];

/**
 * @param {string} command
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} env
 * @returns {boolean}
 */
function succeeds(command, args, env = process.env) {
  return spawnSync(command, args, { cwd: ROOT, env, stdio: ["ignore", 2, 2] }).status === 0;
}

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(message);
  process.exit(1);
}

/** @returns {string} */
function findNode() {
  if (isNewEnough(process.versions.node)) return process.execPath;
  const source =
    sources.find(({ node }) => existsSync(node)) ??
    sources.find(({ node, command, args }) => {
      rmSync(nodeHome, { recursive: true, force: true });
      return succeeds(command, args) && existsSync(node);
    }) ??
    fail(
      `Node ${process.versions.node} is too old and no newer one could be fetched: install ${OLDEST_NODE} or later.`,
    );
  console.error(`Node ${process.versions.node} is older than ${OLDEST_NODE}: using Node 24 from ${source.name}.`);
  return source.node;
}

/**
 * Installs the locked dependencies into the clone, with `node` first on the PATH.
 * @param {string} node
 * @param {string[]} flags
 * @returns {void}
 */
export function npmCi(node, flags = []) {
  console.error("Installing the dependencies.");
  const env = { ...process.env, PATH: dirname(node) + delimiter + process.env.PATH };
  // An npm that runs this script passes its own flags, such as --global, down through the environment.
  const local = ["--global=false", "--location=project", "--dry-run=false", "--prefix", ROOT];
  if (!succeeds("npm", ["ci", "--include=dev", ...local, ...flags], env))
    fail("npm ci failed: fix what it printed above, and try again.");
}

/**
 * @param {string} node
 * @returns {void}
 */
function ensureDependencies(node) {
  const stamp = join(ROOT, "node_modules", ".lock-hash");
  const hash = createHash("sha256")
    .update(readFileSync(join(ROOT, "package-lock.json")))
    .digest("hex");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === hash) return;
  npmCi(node);
  writeFileSync(stamp, hash);
}

/**
 * Runs `node ARGS` on a Node that is new enough, with the dependencies installed and dist/ built, and exits with
 * its exit code.
 * @param {string[]} args
 * @returns {Promise<void>}
 */
export async function runNode(args) {
  const node = findNode();
  ensureDependencies(node);
  await ensureBuiltOrExit();
  const child = spawn(node, args, { stdio: "inherit" });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    process.on(signal, () => child.kill(signal));
  }
  child.on("exit", (code) => process.exit(code ?? 1));
}
