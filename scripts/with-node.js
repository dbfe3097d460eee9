// Runs `node ARGS` for the package's scripts, after installing what a fresh checkout lacks:
// a Node that is new enough, and the dependencies.
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { isNewEnough, OLDEST_NODE } from "./node-version.js";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const nodeHome = join(root, ".node");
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
  return spawnSync(command, args, { cwd: root, env, stdio: ["ignore", 2, 2] }).status === 0;
}

/**
 * @param {string} sentence
 * @returns {never}
 */
function fail(sentence) {
  console.error(sentence);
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
 * @param {string} node
 * @returns {void}
 */
function installDependencies(node) {
  const stamp = join(root, "node_modules", ".lock-hash");
  const hash = createHash("sha256")
    .update(readFileSync(join(root, "package-lock.json")))
    .digest("hex");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === hash) return;
  console.error("Installing the dependencies.");
  const env = { ...process.env, PATH: dirname(node) + delimiter + process.env.PATH };
  if (!succeeds("npm", ["ci", "--include=dev"], env)) fail("npm ci failed: mend what it printed above, and try again.");
  writeFileSync(stamp, hash);
}

const node = findNode();
installDependencies(node);

const child = spawn(node, process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => child.kill(signal));
}
child.on("exit", (code) => process.exit(code ?? 1));
