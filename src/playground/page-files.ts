/** The static files of the playground's page, which scripts/bundles.js builds from src/playground/page. */
import { readBuiltFile } from "../host/package-files.ts";

export interface PageFile {
  readonly text: string;
  readonly type: string;
}

/** Returns the files by their URL paths. */
export async function readPageFiles(): Promise<Map<string, PageFile>> {
  return new Map([
    ["/", { text: await readBuiltFile("page/index.html"), type: "text/html" }],
    ["/page.js", { text: await readBuiltFile("page/page.js"), type: "text/javascript" }],
    ["/style.css", { text: await readBuiltFile("page/style.css"), type: "text/css" }],
  ]);
}
