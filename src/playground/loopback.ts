import { once } from "node:events";
import type { Duplex } from "node:stream";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";

export interface Listening {
  readonly url: string;
  stop(): Promise<void>;
}

/** Starts an HTTP server on a free port of 127.0.0.1. */
export async function listen(
  fetch: Parameters<typeof getRequestListener>[0],
  onUpgrade?: (request: IncomingMessage, socket: Duplex, head: Buffer) => void,
): Promise<Listening> {
  const handle = getRequestListener(fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void handle(request, response)).listen(0, "127.0.0.1");
  if (onUpgrade) server.on("upgrade", onUpgrade);
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async stop(): Promise<void> {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
