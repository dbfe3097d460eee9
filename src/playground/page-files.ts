/** The page's own files. They are built from source at each start, so the package needs no build step. */
import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { build } from "esbuild";

const PAGE = join(import.meta.dirname, "page");

export interface PageFile {
  readonly text: string;
  readonly type: string;
}

/** By their paths in an address. */
export async function buildPage(): Promise<Map<string, PageFile>> {
  const { outputFiles } = await build({
    entryPoints: { page: join(PAGE, "main.tsx"), style: join(PAGE, "style", "index.css") },
    outdir: PAGE,
    bundle: true,
    write: false,
    format: "esm",
    // Under node_modules, esbuild reads no tsconfig.
    jsx: "automatic",
    jsxImportSource: "preact",
    logLevel: "silent",
  });
  const files = new Map([["/", { text: await readFile(join(PAGE, "index.html"), "utf8"), type: "text/html" }]]);
  for (const { path, text } of outputFiles)
    files.set(`/${basename(path)}`, { text, type: path.endsWith(".css") ? "text/css" : "text/javascript" });
  return files;
}
