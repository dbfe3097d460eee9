import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buildEdge, PACKAGE_ROOT } from "../../src/cli/edge-bundle.ts";
import { CACHE } from "./cache.ts";
import { writeFileAtomic } from "../../src/host/atomic-file.ts";

const ENTRY = join(import.meta.dirname, "probed-edge.ts");
const CACHED = join(CACHE, "edge.json");

/** The edge imports only from src/edge, src/features, src/protocol and libraries, which the linter enforces. */
function hashOfInputs() {
  const sources = ["src/edge", "src/features", "src/protocol", "scripts"]
    .flatMap((folder) => readdirSync(join(PACKAGE_ROOT, folder), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
  const others = ["src/cli/edge-bundle.ts", "wrangler.toml", "package-lock.json"].map((path) =>
    join(PACKAGE_ROOT, path),
  );
  const hash = createHash("sha256");
  for (const file of [ENTRY, ...sources, ...others]) hash.update(file).update(readFileSync(file));
  return hash.digest("hex");
}

/** Returns the bundle of probed-edge.ts. Test processes share one build until an input changes. */
export async function loadProbedEdge() {
  const hash = hashOfInputs();
  const cached = existsSync(CACHED) ? JSON.parse(readFileSync(CACHED, "utf8")) : null;
  if (cached?.hash === hash) return cached.bundle;
  const bundle = await buildEdge(ENTRY);
  writeFileAtomic(CACHED, JSON.stringify({ hash, bundle }));
  return bundle;
}
