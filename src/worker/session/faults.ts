/** Turns an error that nothing caught into a sentence that names the extension in which it arose. */
import { fileURLToPath } from "node:url";
import { PACKAGE_ROOT } from "../../host/package-files.ts";
import { describeError } from "../../protocol/text.ts";

const FRAME = /^\s+at (?:.*? \()?(?:async )?((?:file:\/\/)?\/.+?):\d+:\d+\)?$/gm;

/** Returns the first file in the stack that belongs neither to tiller nor to pi. A library gives way to its caller. */
function extensionIn(stack: string, piFolder: string): string | undefined {
  const ours = [piFolder, ...["src", "dist", "node_modules"].map((name) => `${PACKAGE_ROOT}/${name}`)];
  const files = [...stack.matchAll(FRAME)]
    .map(([, place = ""]) => (place.startsWith("file:") ? fileURLToPath(place) : place))
    .filter((file) => !ours.some((folder) => file.startsWith(`${folder}/`)));
  return files.find((file) => !file.includes("/node_modules/")) ?? files[0];
}

/** Returns "the extension PATH", or "an extension or pi" if the error has no stack that shows which. */
export function culpritOf(error: unknown, piFolder: string): string {
  const file = extensionIn(error instanceof Error ? (error.stack ?? "") : "", piFolder);
  return file ? `the extension ${file}` : "an extension or pi";
}

export function describeFault(error: unknown, piFolder: string): string {
  return `${culpritOf(error, piFolder)} threw "${describeError(error)}"`;
}
