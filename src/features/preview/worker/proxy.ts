/** The proxy of one preview. It listens on the machine's loopback, and serves only browsers that have opened one of its links. */
import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import {
  Agent,
  type ClientRequest,
  createServer,
  type IncomingMessage,
  type Server,
  ServerResponse,
  STATUS_CODES,
} from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { createProxyServer } from "httpxy";
import { accessCookie, accessValues } from "./cookies.ts";
import { headersForApp, headersForBrowser, isFromOtherPage, type Site } from "./headers.ts";
import { ENTRY_PATH, type Page, pages, toRawResponse } from "./pages.ts";

const SECRET_BYTES = 24;
/** Anyone can connect through a public tunnel, and must not be able to starve the session of file descriptors. */
const CONNECTIONS_LIMIT = 400;
/** A tunnel reuses its connections, and fails a request if the proxy closes one at that moment. Theirs idle for 90 s. */
const KEEP_ALIVE_MS = 120_000;
/** Node's own limit of 16 KB is for one app. On a shared host, a request also has the cookies of the other previews. */
const HEADER_BYTES = 128 * 1024;
/** Node's own limit of 5 minutes would cut off a large upload from a phone. */
const REQUEST_TIMEOUT_MS = 3600_000;

type Client = ServerResponse | Socket;

/** What one link admits. */
interface Grant {
  readonly secret: string;
  readonly expiresAt: number;
  /** The responses and WebSockets that are open, and are cut off when the link expires. */
  readonly clients: Set<Client>;
}

function randomHex(bytes: number): string {
  return randomBytes(bytes).toString("hex");
}

/**
 * A browser sends a cookie to every port of a host, so also to an app whose own port is open on the machine. A cookie is
 * therefore valid only at the listener that issued it: one from the machine itself opens nothing through the tunnel.
 */
function cookieOf({ secret }: Grant, { socket }: IncomingMessage): string {
  return createHmac("sha256", secret).update(String(socket.localPort)).digest("hex");
}

function portOf(server: Server): number {
  return (server.address() as AddressInfo).port;
}

function isSame(given: string, secret: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(secret)];
  return a.length === b.length && timingSafeEqual(a, b);
}

export class PreviewProxy implements Site {
  readonly previewId = randomHex(8);
  readonly port: number;
  tunnelOrigin: string | null = null;
  /** Browsers resolve every name under `localhost` to loopback. With a host of its own, a preview shares no cookie or storage. */
  readonly #hostname = `${randomHex(8)}.localhost`;
  readonly #grants = new Set<Grant>();
  readonly #agent = new Agent({ keepAlive: true, timeout: 2_000 });
  readonly #servers = { local: this.#createServer(), tunnel: this.#createServer() };
  readonly #forwarder = createProxyServer({ agent: this.#agent, target: "http://localhost" });

  /** `connect` opens a connection to the app, which listens on `port`. */
  constructor(port: number, connect: () => Promise<Socket>) {
    this.port = port;
    this.#agent.createConnection = (_options, done): undefined => {
      connect().then(
        (socket) => done?.(null, socket),
        (error: Error) => (done as (error: Error) => void)(error),
      );
    };
    const rewrite = (response: IncomingMessage): void => {
      response.headers = headersForBrowser(response.headers, this, Date.now());
      // Node reads status lines that it refuses to write, and would then throw where nothing can catch it.
      if (Number(response.statusCode) < 100) response.statusCode = 502;
      response.statusMessage = STATUS_CODES[Number(response.statusCode)] ?? "";
    };
    this.#forwarder.on("proxyRes", (response, _request, client) => {
      rewrite(response);
      // Node holds headers back until the body begins, and a stream of events may stay empty for a long time.
      setImmediate(() => client instanceof ServerResponse && !client.headersSent && client.flushHeaders());
    });
    this.#forwarder.on("proxyReqWs", (request: ClientRequest, _incoming, socket) => {
      request.on("response", rewrite).on("upgrade", (response, upstream) => {
        rewrite(response);
        if (socket.destroyed) upstream.destroy();
        else socket.on("close", () => upstream.destroy());
      });
    });
  }

  /** The port that the tunnel forwards to. */
  get tunnelPort(): number {
    return portOf(this.#servers.tunnel);
  }

  get localOrigin(): string {
    return `http://${this.#hostname}:${portOf(this.#servers.local)}`;
  }

  async listen(): Promise<void> {
    await Promise.all(Object.values(this.#servers).map((server) => once(server.listen(0, "127.0.0.1"), "listening")));
  }

  /** Returns what follows the origin in a new link, which can be opened any number of times until it expires. */
  createLink(expiresAt: number): string {
    const secret = randomHex(SECRET_BYTES);
    this.#grants.add({ secret, expiresAt, clients: new Set() });
    return `${ENTRY_PATH}#${secret}`;
  }

  /** Forgets the links that have expired by `now`, and cuts off what they have open. */
  expire(now: number): void {
    for (const grant of this.#grants) {
      if (grant.expiresAt > now) continue;
      this.#grants.delete(grant);
      for (const client of grant.clients) client.destroy();
    }
  }

  close(): void {
    this.expire(Infinity);
    for (const server of Object.values(this.#servers)) server.close().closeAllConnections();
    this.#agent.destroy();
  }

  #createServer(): Server {
    const limits = { keepAliveTimeout: KEEP_ALIVE_MS, maxHeaderSize: HEADER_BYTES, requestTimeout: REQUEST_TIMEOUT_MS };
    const server = createServer(limits, (request, response) => void this.#serve(request, response));
    server.maxConnections = CONNECTIONS_LIMIT;
    server.on("error", () => {});
    return server.on("upgrade", (request, socket: Socket, head) => {
      socket.on("error", () => {});
      void this.#serve(request, socket, head);
    });
  }

  async #serve(request: IncomingMessage, client: Client, head?: Buffer): Promise<void> {
    try {
      const page = await this.#route(request, client, head);
      if (page) answer(client, page);
    } catch {
      answer(client, pages.unreachable(this.port));
    }
  }

  /** Resolves to null if the app has answered. */
  async #route(request: IncomingMessage, client: Client, head: Buffer | undefined): Promise<Page | null> {
    const { method = "GET", url = "", headers } = request;
    if (isFromOtherPage(method, headers, this)) return pages.otherPage;
    if (url.split("?")[0] === ENTRY_PATH) return method === "POST" ? this.#admit(request) : pages.entry;
    const values = accessValues(this.previewId, headers.cookie);
    const grant = this.#findGrant((each) => values.some((value) => isSame(value, cookieOf(each, request))));
    if (!grant) return pages.noAccess;
    if (headers["service-worker"] !== undefined) return pages.serviceWorker;
    grant.clients.add(client);
    client.once("close", () => grant.clients.delete(client));
    request.headers = headersForApp(headers, this);
    if (client instanceof ServerResponse) await this.#forwarder.web(request, client);
    else await this.#forwarder.ws(request, client, {}, head);
    return null;
  }

  /** Exchanges a link's secret for a cookie. */
  async #admit(request: IncomingMessage): Promise<Page> {
    let given = "";
    for await (const chunk of request) given = (given + String(chunk)).slice(0, 4 * SECRET_BYTES);
    const grant = this.#findGrant(({ secret }) => isSame(given, secret));
    if (!grant) return pages.noAccess;
    const seconds = Math.ceil((grant.expiresAt - Date.now()) / 1000);
    const isSecure = request.headers.origin?.startsWith("https:") === true;
    return pages.admitted(accessCookie(this.previewId, cookieOf(grant, request), seconds, isSecure));
  }

  #findGrant(matches: (grant: Grant) => boolean): Grant | undefined {
    this.expire(Date.now());
    return [...this.#grants].find(matches);
  }
}

function answer(client: Client, page: Page): void {
  if (client instanceof ServerResponse) {
    if (client.headersSent) client.destroy();
    else client.writeHead(page.status, page.headers).end(page.body);
  } else if (client.writable && client.bytesWritten === 0) client.end(toRawResponse(page), () => client.destroy());
  else client.destroy();
}
