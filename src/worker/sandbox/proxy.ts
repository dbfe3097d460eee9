/** The HTTP proxy that is a sandbox's only way to the network. It is loaded at the first connection. */
import type { lookup } from "node:dns";
import { isIP, type LookupFunction, type Socket } from "node:net";
import { RequestError, Server } from "proxy-chain";
import { describeError } from "../../protocol/text.ts";
import { type NetworkGate, toDestination } from "./network-gate.ts";

/** Returns the function that serves a connection. The proxy has no port of its own on the host. */
export function createProxy(gate: NetworkGate): (socket: Socket) => void {
  const proxy = new Server({
    async prepareRequestFunction({ hostname, port, isHttp }) {
      // proxy-chain reports the port as 0 when a URL leaves out the default one.
      const destination = toDestination(hostname, Number(port) || 80);
      if (!destination) throw new RequestError("That is not a valid host name.", 400);
      const route = await gate.route(destination, isHttp).catch((error: unknown) => {
        throw new RequestError(`The sandbox could not reach ${destination.host}: ${describeError(error)}`, 502);
      });
      if (route.kind === "blocked") throw new RequestError(route.reason, 403);
      if (route.kind === "upstream") return { upstreamProxyUrl: route.proxy };
      return { dnsLookup: fixedLookup(route.addresses) as typeof lookup };
    },
  });
  return (socket) => void proxy.server.emit("connection", socket);
}

function fixedLookup(addresses: readonly string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_name, options, done) =>
    process.nextTick(() => (options.all ? done(null, all) : done(null, all[0]?.address ?? "", all[0]?.family)));
}
