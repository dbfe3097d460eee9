/**
 * Loads pi from the bundle that its own terminal runs. That starts in half the time of the package's main entry, and
 * takes far less memory. Every other module takes only types from the package, so that pi is never loaded twice.
 * test/pi/internals.test.ts checks what this assumes of the bundle.
 */
import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { fileURLToPath } from "node:url";
import type * as Sdk from "@earendil-works/pi-coding-agent";
import { completeProxyVariables } from "../../host/proxy.ts";
import type { OutputFiles } from "../session/output-files.ts";

const bundle = new URL("bundle/", import.meta.resolve("@earendil-works/pi-coding-agent"));

/** The script of pi's command line. */
export const PI_CLI = fileURLToPath(new URL("cli.js", bundle));

// pi's terminal loads MCP, codemode, tool search and llama.cpp. The bundle has that list in the same chunk as its `main`
// function, but does not export it, so an export is appended while that chunk is loaded.
const [, chunkPath = ""] = /\bmain\}from"([^"]+)"/.exec(readFileSync(new URL("cli-runtime.js", bundle), "utf8")) ?? [];
const mainChunk = new URL(chunkPath, bundle).href;
// pi saves long output in the system's temporary folder, with no limit, and has no setting for that. One chunk
// creates all of those files, and a function that replaces its two entry points is appended to it.
const REPLACE_OUTPUT_FILES =
  "export function replace(files) { createOutputFilePath = files.createPath; createOutputFileStream = files.createStream; }";
let outputChunk = "";
const hooks = registerHooks({
  load(url, context, nextLoad) {
    if (!url.startsWith(bundle.href)) return nextLoad(url, context);
    const source = readFileSync(new URL(url), "utf8");
    if (url !== mainChunk && source.includes("function createOutputFileStream(")) outputChunk = url;
    const appended = { [mainChunk]: "export { builtInExtensions };", [outputChunk]: REPLACE_OUTPUT_FILES }[url] ?? "";
    return { format: "module", source: `${source}\n${appended}`, shortCircuit: true };
  },
});

export const sdk = (await import(new URL("index.js", bundle).href)) as typeof Sdk;
const main = (await import(mainChunk)) as {
  builtInExtensions: Sdk.InlineExtension[];
  configureHttpDispatcher(idleTimeoutMs?: number): void;
};
hooks.deregister();

export const { builtInExtensions } = main;

/** From now on, pi's tools, its MCP client and `executeBash` save long output through `files`. */
export async function useOutputFiles(files: OutputFiles): Promise<void> {
  ((await import(outputChunk)) as { replace(files: OutputFiles): void }).replace(files);
}

/** Gives `fetch` the proxy and the idle timeout that it has in pi's terminal. The SDK leaves that to its caller. */
export function configureHttp(settings?: Sdk.SettingsManager): void {
  completeProxyVariables(process.env, settings?.getGlobalSettings().httpProxy);
  main.configureHttpDispatcher(settings?.getHttpIdleTimeoutMs());
}
