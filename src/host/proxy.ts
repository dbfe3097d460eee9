/** The proxy variables, by which every HTTP client in tiller's processes and in pi's tools finds the user's proxy. */
import { SetupError } from "../protocol/settings.ts";

const PROXY_VARIABLES = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"] as const;
const LOOPBACK = ["localhost", "127.0.0.1", "::1"];

export function hasProxy(env: NodeJS.ProcessEnv): boolean {
  return PROXY_VARIABLES.some((name) => env[name]);
}

/**
 * Completes the variables in `env`. pi's `httpProxy` setting fills those that are not set, as in pi's terminal.
 * Loopback is exempted, because a proxy on another machine cannot reach a local edge or a local model.
 */
export function completeProxyVariables(env: NodeJS.ProcessEnv, httpProxy?: string): void {
  if (httpProxy?.trim()) {
    env.HTTPS_PROXY ??= httpProxy;
    env.HTTP_PROXY ??= httpProxy;
  }
  if (!hasProxy(env)) return;
  for (const name of PROXY_VARIABLES) {
    const given = env[name]?.trim();
    if (!given) continue;
    const url = given.includes("://") ? given : `http://${given}`;
    // The message does not quote the value, which may contain a password.
    if (!/^https?:$/.test(URL.parse(url)?.protocol ?? "")) {
      const source = env[name] === httpProxy ? "pi's httpProxy setting" : name;
      throw new SetupError(`${source} must name an HTTP proxy, such as http://proxy.example:3128: fix or unset it.`);
    }
    env[name] = url;
  }
  const exempt: string[] = (env.no_proxy || env.NO_PROXY || "").match(/[^\s,]+/g) ?? [];
  // Many programs understand `*` only when it stands alone.
  env.no_proxy = env.NO_PROXY = exempt.includes("*") ? "*" : [...new Set([...exempt, ...LOOPBACK])].join(",");
}

let agentInstalled: Promise<void> | undefined;

/** Makes this process's `fetch` use the proxy that the variables name, if they name one. */
export async function useProxyAgent(): Promise<void> {
  if (!hasProxy(process.env)) return;
  await (agentInstalled ??= import("undici").then(({ EnvHttpProxyAgent, install, setGlobalDispatcher }) => {
    setGlobalDispatcher(new EnvHttpProxyAgent({ allowH2: false, proxyTunnel: true }));
    // Node's own fetch belongs to another version of undici, and does not work with every dispatcher.
    install();
  }));
}
