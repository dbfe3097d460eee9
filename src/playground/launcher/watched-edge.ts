/** The playground's edge: the real one, with each Thread inside a watcher. A deployed edge has none of this. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buildEdge, type EdgeBundle, PACKAGE_ROOT } from "../../cli/edge-bundle.ts";

/** The two parts know nothing of each other, and meet only in this entry. */
export async function buildWatchedEdge(scratch: string, collectorUrl: string): Promise<EdgeBundle> {
  const source = (path: string): string => JSON.stringify(join(PACKAGE_ROOT, "src", path));
  const entry = join(scratch, "edge.js");
  const lines = [
    `export * from ${source("edge/index.ts")};`,
    `import app, { Thread as RealThread } from ${source("edge/index.ts")};`,
    `import { watched } from ${source("playground/timeline/watched-thread.ts")};`,
    `export const Thread = watched(RealThread, ${JSON.stringify(collectorUrl)});`,
    "export default app;",
  ];
  await writeFile(entry, lines.join("\n"));
  return buildEdge(entry);
}
