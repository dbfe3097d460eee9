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

/** The functions of pi's that are needed here, and for which the SDK has no export or setting. */
interface Unexported {
  /** The provider for llama.cpp's server, and `/llama`. */
  llamaExtension: Sdk.ExtensionFactory;
  configureHttpDispatcher: (idleTimeoutMs?: number) => void;
  /** These two create every file of long output, in the system's temporary folder and with no limit on its size. */
  createOutputFilePath: OutputFiles["createPath"];
  createOutputFileStream: OutputFiles["createStream"];
}

const UNEXPORTED: readonly (keyof Unexported)[] = [
  "llamaExtension",
  "configureHttpDispatcher",
  "createOutputFilePath",
  "createOutputFileStream",
];

/** The URL of the chunk that declares each of those functions. An export of accessors is appended to it as it loads. */
const chunks = new Map<keyof Unexported, string>();
const hooks = registerHooks({
  load(url, context, nextLoad) {
    if (!url.startsWith(bundle.href)) return nextLoad(url, context);
    const source = readFileSync(new URL(url), "utf8");
    const names = UNEXPORTED.filter((name) => source.includes(`function ${name}(`));
    for (const name of names) chunks.set(name, url);
    const accessors = names.map((name) => `get ${name}() { return ${name}; }, set ${name}(to) { ${name} = to; }`);
    const appended = names.length > 0 ? `export const unexported = { ${accessors.join(", ")} };` : "";
    return { format: "module", source: `${source}\n${appended}`, shortCircuit: true };
  },
});
export const sdk = (await import(new URL("index.js", bundle).href)) as typeof Sdk;
hooks.deregister();

/** Assigning to the result's field replaces the function for all of pi. */
async function accessorOf<Name extends keyof Unexported>(name: Name): Promise<Pick<Unexported, Name>> {
  const url = chunks.get(name);
  if (url === undefined) throw new Error(`pi ${sdk.VERSION} has no function ${name}, which tiller needs.`);
  return ((await import(url)) as { unexported: Unexported }).unexported;
}

const { llamaExtension } = await accessorOf("llamaExtension");
const { configureHttpDispatcher } = await accessorOf("configureHttpDispatcher");

/** What pi's terminal loads, and the SDK leaves to its caller. A user's extension can take the place of a replaceable one. */
export const builtInExtensions: Sdk.InlineExtension[] = [
  { name: "llama.cpp", factory: llamaExtension, builtin: true },
  { name: "codemode", factory: sdk.createCodemodeExtension(), builtin: true, replaceable: true },
  { name: "tool-search", factory: sdk.createToolSearchExtension(), builtin: true, replaceable: true },
  { name: "mcp", factory: sdk.createMcpExtension(), builtin: true, replaceable: true },
];

/** From now on, pi's tools, its MCP client and `executeBash` save long output through `files`. */
export async function useOutputFiles(files: OutputFiles): Promise<void> {
  (await accessorOf("createOutputFilePath")).createOutputFilePath = files.createPath;
  (await accessorOf("createOutputFileStream")).createOutputFileStream = files.createStream;
}

/** Gives `fetch` the proxy and the idle timeout that it has in pi's terminal. The SDK leaves that to its caller. */
export function configureHttp(settings?: Sdk.SettingsManager): void {
  completeProxyVariables(process.env, settings?.getGlobalSettings().httpProxy);
  configureHttpDispatcher(settings?.getHttpIdleTimeoutMs());
}

// A message's attachments are downloaded before the session has read pi's settings, and need the proxy too.
configureHttp();
