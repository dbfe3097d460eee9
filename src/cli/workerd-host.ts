/** What this process does for the embedded workerd, which cannot find the machine's certificates, use a proxy or notice a suspend. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { getCACertificates } from "node:tls";
import type { Request, Response } from "miniflare";
import WebSocket from "ws";
import { writeFileAtomic } from "../host/atomic-file.ts";
import type { Home } from "../host/home.ts";
import { proxyAgentFor } from "../worker/supervisor/edge-socket.ts";
import { miniflare } from "./miniflare.ts";

/** Where systems keep their own, with those that an administrator has added. */
const SYSTEM_FILES = ["/etc/ssl/cert.pem", "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];

/** Returns the variables for workerd's environment. */
export function writeEdgeCertificates(home: Home): Record<string, string> {
  const { SSL_CERT_FILE, NIX_SSL_CERT_FILE } = process.env;
  const system = [SSL_CERT_FILE, NIX_SSL_CERT_FILE, ...SYSTEM_FILES].map(certificatesIn).find(Boolean);
  const file = join(home.root, "running", "certificates.pem");
  writeFileAtomic(file, `${[...getCACertificates("default"), ...(system ?? [])].join("\n")}\n`);
  return { SSL_CERT_FILE: file };
}

function certificatesIn(file: string | undefined): string[] | null {
  try {
    return file ? readFileSync(file, "utf8").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) : null;
  } catch {
    return null;
  }
}

// workerd cannot use a proxy, so behind one, this process makes the local edge's requests for it.

const HANDSHAKE_TIMEOUT_MS = 15_000;

/** If this throws, the edge gets a response with status 500, and tries again as after any other outage. */
export async function sendThroughProxy(request: Request): Promise<Response> {
  // Miniflare's fetch uses the dispatcher of `useProxy`, except when it opens a WebSocket.
  if (request.headers.get("upgrade")?.toLowerCase() !== "websocket")
    return miniflare.fetch(request, { redirect: "manual" });
  const url = request.url.replace(/^http/, "ws");
  const socket = new WebSocket(url, { agent: proxyAgentFor(url), handshakeTimeout: HANDSHAKE_TIMEOUT_MS });
  const { 0: edgeEnd, 1: ownEnd } = new miniflare.WebSocketPair();
  await miniflare.coupleWebSocket(socket, ownEnd);
  return new miniflare.Response(null, { status: 101, webSocket: edgeEnd });
}

// workerd waits for an alarm on the monotonic clock, which stands still while Linux is suspended. So after a night's
// sleep every alarm would be a night late. A workerd that starts reads its alarms again, and compares them with the
// wall clock.

const CHECK_EVERY_MS = 2_000;
const TOLERANCE_MS = 5_000;

/** Calls `onJump` whenever the wall clock has got ahead of the monotonic one. The returned function stops that. */
export function watchWallClock(onJump: () => void): () => void {
  const lead = (): number => Date.now() - performance.now();
  let base = lead();
  const timer = setInterval(() => {
    base = Math.min(base, lead());
    if (lead() - base < TOLERANCE_MS) return;
    base = lead();
    onJump();
  }, CHECK_EVERY_MS).unref();
  return () => clearInterval(timer);
}
