// Describes every file of dist/, and builds its content in memory with esbuild.
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { build } from "esbuild";
import { parse } from "smol-toml";
import { OLDEST_NODE } from "./node-version.js";
import { ROOT } from "./root.js";

const DIST = join(ROOT, "dist");
const SHARED_OPTIONS = /** @type {const} */ ({
  absWorkingDir: ROOT,
  bundle: true,
  format: "esm",
  write: false,
  metafile: true,
  logLevel: "silent",
});

/** The playground's edge is the real edge with each Thread wrapped, so that it reports to the timeline. */
const PLAYGROUND_EDGE = `
  import { env } from "cloudflare:workers";
  import app, { Thread as RealThread } from "./src/edge/index.ts";
  import { openStorage } from "./src/edge/runtime/storage.ts";
  import { watched } from "./src/playground/timeline/watched-thread.ts";
  export * from "./src/edge/index.ts";
  export const Thread = watched(RealThread, openStorage, env.PLAYGROUND_COLLECTOR_URL);
  export default app;`;

/** @typedef {import("esbuild").BuildResult<typeof SHARED_OPTIONS>} Bundle */

/**
 * Bundles an edge for workerd as wrangler would. The default entry module is the one that wrangler.toml names.
 * @param {Pick<import("esbuild").BuildOptions, "entryPoints" | "stdin" | "outfile">} options
 * @returns {Promise<Bundle>}
 */
export function bundleForWorkerd(options) {
  const { main, minify } = parse(readFileSync(join(ROOT, "wrangler.toml"), "utf8"));
  return build({
    ...(options.stdin ? {} : { entryPoints: [/** @type {string} */ (main)] }),
    ...options,
    ...SHARED_OPTIONS,
    minify: minify === true,
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*"],
  });
}

/**
 * Every output file is two folders below the package's root, as src/host/package-files.ts expects.
 * @returns {Promise<Bundle>}
 */
function bundleForNode() {
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  return build({
    ...SHARED_OPTIONS,
    entryPoints: {
      "cli/main": "src/cli/main.ts",
      "worker/main": "src/worker/main.ts",
      "worker/session-main": "src/worker/session-main.ts",
      "worker/reaper-main": "src/worker/reaper-main.ts",
      "worker/sandbox-main": "src/worker/sandbox-main.ts",
      "worker/git-main": "src/worker/git-main.ts",
      "playground/probe": "src/playground/probe.ts",
    },
    outdir: DIST,
    // Each dynamic import becomes a chunk of its own, so a command loads only the libraries that it uses.
    splitting: true,
    chunkNames: "chunks/[name]-[hash]",
    platform: "node",
    target: `node${OLDEST_NODE}`,
    // Development dependencies are bundled, which loads them in a fraction of the time: every session process has them.
    // Only tests reach the code that imports ajv or the build scripts, and they run that code from src/.
    external: [...Object.keys(dependencies), "ajv", "./scripts/*"],
  });
}

/**
 * The playground copies this file into pi's folder, so it cannot import the chunks that the other Node bundles share.
 * @returns {Promise<Bundle>}
 */
function bundleSampleExtension() {
  return build({
    ...SHARED_OPTIONS,
    entryPoints: ["src/playground/sample/release.ts"],
    outfile: join(DIST, "playground", "release.js"),
    platform: "node",
    target: `node${OLDEST_NODE}`,
  });
}

/** @returns {Promise<Bundle>} */
function bundlePage() {
  return build({
    ...SHARED_OPTIONS,
    entryPoints: { page: "src/playground/page/main.tsx", style: "src/playground/page/style/index.css" },
    outdir: join(DIST, "page"),
  });
}

/**
 * The edge and the page contain copies of libraries, whose licences must be distributed with them.
 * @param {Bundle[]} bundles
 * @returns {string}
 */
function licencesOf(bundles) {
  const inputs = bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  return [...folders]
    .sort((a, b) => a.localeCompare(b, "en"))
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder))
        .filter((name) => /^licen[cs]e/i.test(name))
        .map(
          (name) => `# ${folder.split("node_modules/").at(-1)}\n\n${readFileSync(join(ROOT, folder, name), "utf8")}`,
        ),
    )
    .join("\n");
}

/**
 * Returns the text of each file, by its path in dist/.
 * @returns {Promise<Map<string, string>>}
 */
export async function bundleAll() {
  const bundles = await Promise.all([
    bundleForNode(),
    bundleSampleExtension(),
    bundlePage(),
    bundleForWorkerd({ outfile: join(DIST, "edge", "edge.js") }),
    bundleForWorkerd({
      stdin: { contents: PLAYGROUND_EDGE, resolveDir: ROOT },
      outfile: join(DIST, "playground", "edge.js"),
    }),
  ]);
  const outputs = bundles.flatMap(({ outputFiles }) => outputFiles);
  return new Map(outputs.map(({ path, text }) => [relative(DIST, path), text]))
    .set("page/index.html", readFileSync(join(ROOT, "src/playground/page/index.html"), "utf8"))
    .set("THIRD-PARTY-LICENSES.md", licencesOf(bundles));
}
