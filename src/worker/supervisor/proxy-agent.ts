/** `ws` ignores the proxy variables, and must be given an agent. */
import type { Agent } from "node:http";
import { createRequire } from "node:module";
import type * as ProxyAgents from "https-proxy-agent";
import { upstreamProxy } from "../sandbox/addresses.ts";

/** Returns undefined if the socket should connect directly. The choice is the one that `fetch` makes for that host. */
export function proxyAgentFor(url: string): Agent | undefined {
  const { protocol, hostname: host, port } = new URL(url);
  const isSecure = protocol === "wss:";
  const destination = { host, port: Number(port) || (isSecure ? 443 : 80) };
  const proxy = upstreamProxy(process.env, destination, !isSecure) ?? upstreamProxy(process.env, destination, true);
  if (proxy === null) return undefined;
  // Only a machine that has a proxy spends the time to load the library.
  const { HttpsProxyAgent } = createRequire(import.meta.url)("https-proxy-agent") as typeof ProxyAgents;
  return new HttpsProxyAgent(proxy);
}
