// The real edge, with extra routes through which a test reads storage, delays a Thread and shortens timeouts.
import app, { Gateway as RealGateway, Hub, Thread as RealThread } from "../../src/edge/index.ts";
import { timeouts } from "../../src/edge/runtime/timeouts.ts";

export { Hub };

const DEFAULT_TIMEOUTS = { ...timeouts };

/** While this URL is set, each interaction waits for a response from it before it reaches its Thread. */
let gate = null;

export class Gateway extends RealGateway {
  probe() {
    return { rows: this.ctx.storage.sql.exec("SELECT tbl, key, value FROM ledger").toArray() };
  }
}

export class Thread extends RealThread {
  #instanceId = crypto.randomUUID();

  async probe() {
    const rows = this.ctx.storage.sql.exec("SELECT tbl, key, value FROM ledger").toArray();
    return { instanceId: this.#instanceId, alarm: await this.ctx.storage.getAlarm(), rows };
  }

  async receiveMessage(threadId, message) {
    if (gate && message.receipt.kind === "post" && message.receipt.reply) await fetch(gate);
    return super.receiveMessage(threadId, message);
  }

  async performAction(...args) {
    if (gate) await fetch(gate);
    return super.performAction(...args);
  }
}

/** A local workerd runs the entry module and every Durable Object in one isolate, so this reaches all of them. */
function setTimeouts(overrides) {
  const unknown = Object.keys(overrides).find((name) => !(name in timeouts));
  if (unknown) return new Response(`The edge has no timeout named ${unknown}.`, { status: 400 });
  Object.assign(timeouts, DEFAULT_TIMEOUTS, overrides);
  return new Response();
}

export default {
  async fetch(request, env, ctx) {
    const url = new URL(request.url);
    if (url.pathname === "/probe") return Response.json(await env.THREAD.getByName(url.searchParams.get("id")).probe());
    if (url.pathname === "/probe-gateway") return Response.json(await env.GATEWAY.getByName("gateway").probe());
    if (url.pathname === "/timeouts") return setTimeouts(await request.json());
    if (url.pathname !== "/gate") return app.fetch(request, env, ctx);
    gate = url.searchParams.get("url");
    return new Response();
  },
};
