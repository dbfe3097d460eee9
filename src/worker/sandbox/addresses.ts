/** Decisions about where a connection from the sandbox goes. */
import { BlockList, isIP } from "node:net";
import type { Destination } from "../../host/sandbox-hosts.ts";

/** The loopback, private, link-local, multicast and reserved ranges, and those that embed an IPv4 address in IPv6. */
const PRIVATE_RANGES = `
  0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15
  224.0.0.0/3 ::/96 64:ff9b:1::/48 2002::/16 fc00::/7 fe80::/9 ff00::/8`;

const privateRanges = new BlockList();
for (const [, network = "", bits] of PRIVATE_RANGES.matchAll(/(\S+)\/(\d+)/g))
  privateRanges.addSubnet(network, Number(bits), familyOf(network));

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4";
}

/** `ownAddresses` are those of this machine, which may be public. */
export function isPrivateAddress(address: string, ownAddresses: readonly string[]): boolean {
  return ownAddresses.includes(address) || privateRanges.check(address, familyOf(address));
}

/** Returns null if the name is not valid. Every spelling of an address, such as 0x7f.1, becomes the usual one. */
export function toDestination(hostname: string, port: number): Destination | null {
  const host = URL.parse(`http://${isIP(hostname) === 6 ? `[${hostname}]` : hostname}`)?.hostname.replace(/\.$/, "");
  return host && /^([\w.-]{1,253}|\[[\da-f:]+\])$/.test(host) && port > 0 ? { host, port } : null;
}

/** The proxy that this machine's own environment names for the destination, or null to connect directly. */
export function upstreamProxy(env: NodeJS.ProcessEnv, { host, port }: Destination, isHttp: boolean): string | null {
  const proxy = isHttp ? env.http_proxy || env.HTTP_PROXY : env.https_proxy || env.HTTPS_PROXY;
  const exceptions = (env.no_proxy || env.NO_PROXY || "").toLowerCase().split(/[\s,]+/);
  const isException = (entry: string): boolean =>
    entry === "*" || [host, `${host}:${port}`].some((name) => `.${name}`.endsWith(`.${entry.replace(/^\*?\./, "")}`));
  if (!proxy || /^(localhost|127\.[\d.]+|\[::1\])$/.test(host) || exceptions.some(isException)) return null;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}
