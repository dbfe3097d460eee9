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

const bundle = new URL("bundle/", import.meta.resolve("@earendil-works/pi-coding-agent"));

/** The script of pi's command line. */
export const PI_CLI = fileURLToPath(new URL("cli.js", bundle));

// pi's terminal loads MCP, codemode, tool search and llama.cpp. The bundle has that list in the same chunk as its `main`
// function, but does not export it, so an export is appended while that chunk is loaded.
const [, chunkPath = ""] = /\bmain\}from"([^"]+)"/.exec(readFileSync(new URL("cli-runtime.js", bundle), "utf8")) ?? [];
const mainChunk = new URL(chunkPath, bundle).href;
const hooks = registerHooks({
  load(url, context, nextLoad) {
    if (url !== mainChunk) return nextLoad(url, context);
    const source = `${readFileSync(new URL(url), "utf8")}\nexport { builtInExtensions };`;
    return { format: "module", source, shortCircuit: true };
  },
});

export const sdk = (await import(new URL("index.js", bundle).href)) as typeof Sdk;
const main = (await import(mainChunk)) as {
  builtInExtensions: Sdk.InlineExtension[];
  configureHttpDispatcher(idleTimeoutMs?: number): void;
};
hooks.deregister();

export const { builtInExtensions } = main;

/** Gives `fetch` the proxy and the idle timeout that it has in pi's terminal. The SDK leaves that to its caller. */
export function configureHttp(settings?: Sdk.SettingsManager): void {
  completeProxyVariables(process.env, settings?.getGlobalSettings().httpProxy);
  main.configureHttpDispatcher(settings?.getHttpIdleTimeoutMs());
}

// This replaces the global `fetch`, so it comes before the warm-up, which then compiles the one that a session uses.
configureHttp();
