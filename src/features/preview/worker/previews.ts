/** The previews of one thread. Each has a proxy and perhaps a tunnel, until its links expire or its processes end. */
import { setTimeout as sleep } from "node:timers/promises";
import type { ProcessContext } from "../../../worker/feature-api/session.ts";
import { remoteCalls } from "../../../worker/session/ipc.ts";
import type { PreviewOutcome, TunnelState } from "../contract.ts";
import type { OpenRequest, SessionCalls, SupervisorCalls } from "./calls.ts";
import type { PreviewProxy } from "./proxy.ts";
import { describeServers, findServers, type Server, type ThreadProcesses, Upstream } from "./servers.ts";
import { Tunnel } from "./tunnel.ts";

const LINK_LIFETIME_MS = 4 * 3600_000;
/** A preview that has no link yet is kept for this long, for the query that will fetch one. */
const UNUSED_LIFETIME_MS = 90_000;
const CHECK_INTERVAL_MS = 500;
/** The supervisor waits only a little longer for a call. */
const TUNNEL_WAIT_MS = 700;

interface Preview {
  readonly upstream: Upstream;
  readonly proxy: PreviewProxy;
  readonly listening: Promise<void>;
  tunnel: Tunnel | null;
  expiresAt: number;
}

export class Previews implements SessionCalls {
  readonly #context: ProcessContext;
  readonly #thread: ThreadProcesses;
  readonly #supervisor: SupervisorCalls;
  /** By the app's port. */
  readonly #all = new Map<number, Preview>();
  #timer: NodeJS.Timeout | undefined;

  constructor(context: ProcessContext, thread: ThreadProcesses) {
    this.#context = context;
    this.#thread = thread;
    this.#supervisor = remoteCalls<SupervisorCalls>(context.callSupervisor);
  }

  async openPreview({ port, tunnel: setting, canWait, isWaiting }: OpenRequest): Promise<PreviewOutcome> {
    const waitUntil = Date.now() + TUNNEL_WAIT_MS;
    const servers = await findServers(this.#thread);
    const [server, ...others] = servers.filter((each) => port === null || each.port === port);
    if (!server || others.length > 0) return { kind: "no-match", servers: describeServers(servers) };
    const preview = await this.#previewOf(server);
    const { proxy } = preview;
    const isStale = preview.tunnel?.setting !== setting || (preview.tunnel.hasEnded && !isWaiting);
    if (setting !== null && isStale) this.#startTunnel(preview, setting);
    const tunnel = setting === null ? null : preview.tunnel;
    if (tunnel && canWait) await Promise.race([tunnel.settled, sleep(Math.max(0, waitUntil - Date.now()))]);
    if (this.#all.get(server.port) !== preview) throw new Error("it was ended while it started.");
    if (tunnel?.status.kind === "starting" && canWait) return { kind: "pending" };
    const expiresAt = (preview.expiresAt = Date.now() + LINK_LIFETIME_MS);
    const path = proxy.createLink(expiresAt);
    return {
      kind: "opened",
      previewId: proxy.previewId,
      port: server.port,
      local: { url: proxy.localOrigin + path },
      tunnel: stateOf(tunnel, path),
      expiresAt,
    };
  }

  endPreview(previewId: string): void {
    this.#endOutdated();
    const preview = [...this.#all.values()].find(({ proxy }) => proxy.previewId === previewId);
    if (preview) this.#end(preview);
  }

  async #previewOf(server: Server): Promise<Preview> {
    // Most sessions never have a preview, and need not load the proxy's library.
    const { PreviewProxy } = await import("./proxy.ts");
    this.#endOutdated();
    let preview = this.#all.get(server.port);
    if (!preview) {
      const upstream = new Upstream(server, this.#thread);
      const proxy = new PreviewProxy(server.port, () => upstream.connect());
      preview = {
        upstream,
        proxy,
        listening: proxy.listen(),
        tunnel: null,
        expiresAt: Date.now() + UNUSED_LIFETIME_MS,
      };
      this.#all.set(server.port, preview);
      this.#timer ??= setInterval(() => this.#endOutdated(), CHECK_INTERVAL_MS);
      void this.#supervisor.onPreviewOpened(proxy.previewId);
    }
    await preview.listening;
    return preview;
  }

  #startTunnel(preview: Preview, setting: string): void {
    const { proxy } = preview;
    preview.tunnel?.stop("another tunnel has replaced it.");
    const claim = async (origin: string): Promise<boolean> => {
      const isFree = await this.#supervisor.claimPreviewOrigin(proxy.previewId, origin);
      if (isFree) proxy.tunnelOrigin = origin;
      return isFree;
    };
    preview.tunnel = new Tunnel({ setting, proxyPort: proxy.tunnelPort, machine: this.#context, claim });
  }

  /** Timers stand still while a machine sleeps, so expiry is found by comparing times. */
  #endOutdated(): void {
    for (const preview of this.#all.values()) {
      preview.proxy.expire(Date.now());
      if (preview.expiresAt <= Date.now() || !preview.upstream.isAlive) this.#end(preview);
    }
  }

  #end({ proxy, tunnel }: Preview): void {
    this.#all.delete(proxy.port);
    tunnel?.stop("the preview has ended.");
    proxy.close();
    void this.#supervisor.onPreviewEnded(proxy.previewId);
    if (this.#all.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}

function stateOf(tunnel: Tunnel | null, linkPath: string): TunnelState {
  if (!tunnel) return { kind: "off", installed: [] };
  const { status, output } = tunnel;
  return status.kind === "open" ? { kind: "open", link: { url: status.origin + linkPath } } : { ...status, output };
}
