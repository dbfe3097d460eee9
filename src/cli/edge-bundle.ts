/** The edge's script together with its configuration from `wrangler.toml`, in the form that Miniflare takes. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "smol-toml";
import * as v from "valibot";
import { PACKAGE_ROOT, readBuiltFile } from "../host/package-files.ts";

export { PACKAGE_ROOT };

const configSchema = v.object({
  name: v.string(),
  compatibility_date: v.string(),
  durable_objects: v.object({ bindings: v.array(v.object({ name: v.string(), class_name: v.string() })) }),
});

export interface EdgeBundle {
  readonly name: string;
  readonly script: string;
  readonly compatibilityDate: string;
  readonly durableObjects: Record<string, { className: string; useSQLite: true }>;
  /** Environment variables that this script needs in addition to the edge's settings. */
  readonly bindings?: Readonly<Record<string, string>>;
}

/** Loads a prebuilt edge. `path` is relative to dist/. */
export async function loadEdge(path = "edge/edge.js"): Promise<EdgeBundle> {
  return withConfig(await readBuiltFile(path));
}

/**
 * Bundles an edge from the entry module of a test or benchmark, which works only in a clone. Without `entry`, it
 * returns the real edge.
 */
export async function buildEdge(entry?: string): Promise<EdgeBundle> {
  if (entry === undefined) return loadEdge();
  const { bundleForWorkerd } = await import("../../scripts/bundles.js");
  const { outputFiles } = await bundleForWorkerd({ entryPoints: [entry] });
  return withConfig(outputFiles.map(({ text }) => text).join(""));
}

async function withConfig(script: string): Promise<EdgeBundle> {
  const config = v.parse(configSchema, parse(await readFile(join(PACKAGE_ROOT, "wrangler.toml"), "utf8")));
  return {
    name: config.name,
    script,
    compatibilityDate: config.compatibility_date,
    durableObjects: Object.fromEntries(
      config.durable_objects.bindings.map(({ name, class_name }) => [name, { className: class_name, useSQLite: true }]),
    ),
  };
}
