/** Names extensions for the thread. pi gives all of them one user interface, which is not told who calls it. */
import { basename, dirname, extname } from "node:path";
import type { AgentSession, Extension } from "@earendil-works/pi-coding-agent";

/** The package's name, or else that of the file, or of its folder for an index file. */
export function nameOf({ resolvedPath }: Extension): string {
  const [, packageName] = /.*\/node_modules\/(@[^/]+\/[^/]+|[^@/]+)\/(?!examples\/)/.exec(resolvedPath) ?? [];
  const file = basename(resolvedPath, extname(resolvedPath));
  return packageName ?? (file === "index" ? basename(dirname(resolvedPath)) : file);
}

/** Finds the extension in the current call stack, so it must be called before any `await`. */
export function callingExtension(session: AgentSession): string {
  const stack = decodeURIComponent((new Error().stack ?? "").replace(/%(?!20)/g, "%25"));
  const all = session.resourceLoader
    .getExtensions()
    .extensions.filter(({ resolvedPath }) => resolvedPath.startsWith("/"))
    .toSorted((a, b) => dirname(b.resolvedPath).length - dirname(a.resolvedPath).length);
  const caller =
    all.find(({ resolvedPath }) => stack.includes(`${resolvedPath}:`)) ??
    all.find(({ resolvedPath }) => stack.includes(`${dirname(resolvedPath)}/`));
  return caller ? nameOf(caller) : "pi";
}
