/** The proxy of one preview. It listens on the machine's loopback, and serves only browsers that have opened one of its links. */
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { Agent, type ClientRequest, createServer, type IncomingMessage, ServerResponse, STATUS_CODES } from "node:http";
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

type Client = ServerResponse | Socket;

/** What one link admits. */
interface Grant {
  readonly secret: string;
  readonly cookie: string;
  readonly expiresAt: number;
  /** The responses and WebSockets that are open, and are cut off when the link expires. */
  readonly clients: Set<Client>;
}

function randomHex(bytes: number): string {
  return randomBytes(bytes).toString("hex");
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
  readonly #server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS });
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
    this.#forwarder.on("proxyRes", rewrite);
    this.#forwarder.on("proxyReqWs", (request: ClientRequest, _incoming, socket) => {
      request.on("response", rewrite).on("upgrade", (response, upstream) => {
        rewrite(response);
        if (socket.destroyed) upstream.destroy();
        else socket.on("close", () => upstream.destroy());
      });
    });
    this.#server.maxConnections = CONNECTIONS_LIMIT;
    this.#server.on("request", (request, response) => void this.#serve(request, response));
    this.#server.on("upgrade", (request, socket: Socket, head) => {
      socket.on("error", () => {});
      void this.#serve(request, socket, head);
    });
  }

  get localPort(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  get localOrigin(): string {
    return `http://${this.#hostname}:${this.localPort}`;
  }

  async listen(): Promise<void> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.#server.on("error", () => {});
  }

  /** Returns what follows the origin in a new link, which can be opened any number of times until it expires. */
  createLink(expiresAt: number): string {
    const secret = randomHex(SECRET_BYTES);
    this.#grants.add({ secret, cookie: randomHex(SECRET_BYTES), expiresAt, clients: new Set() });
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
    this.#server.close().closeAllConnections();
    this.#agent.destroy();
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
    const grant = this.#findGrant(({ cookie }) => values.some((value) => isSame(value, cookie)));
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
    return pages.admitted(accessCookie(this.previewId, grant.cookie, seconds, isSecure));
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
