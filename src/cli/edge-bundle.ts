/** The edge as `wrangler.toml` describes it, built for Miniflare. Loading wrangler itself would cost seconds. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { parse } from "smol-toml";
import * as v from "valibot";

export const PACKAGE_ROOT = join(import.meta.dirname, "..", "..");

const configSchema = v.object({
  name: v.string(),
  main: v.string(),
  compatibility_date: v.string(),
  minify: v.boolean(),
  durable_objects: v.object({ bindings: v.array(v.object({ name: v.string(), class_name: v.string() })) }),
});

export interface EdgeBundle {
  readonly name: string;
  readonly script: string;
  readonly compatibilityDate: string;
  readonly durableObjects: Record<string, { className: string; useSQLite: true }>;
}

/** `main` replaces the entry that the file names. */
export async function buildEdge(main?: string): Promise<EdgeBundle> {
  const config = v.parse(configSchema, parse(await readFile(join(PACKAGE_ROOT, "wrangler.toml"), "utf8")));
  const { outputFiles } = await build({
    absWorkingDir: PACKAGE_ROOT,
    entryPoints: [main ?? config.main],
    bundle: true,
    minify: config.minify,
    write: false,
    format: "esm",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*"],
    logLevel: "silent",
  });
  return {
    name: config.name,
    script: outputFiles.map(({ text }) => text).join(""),
    compatibilityDate: config.compatibility_date,
    durableObjects: Object.fromEntries(
      config.durable_objects.bindings.map(({ name, class_name }) => [name, { className: class_name, useSQLite: true }]),
    ),
  };
}
