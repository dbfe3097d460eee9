// The real edge, with extra routes through which a test reads storage, delays a Thread and shortens timeouts.
import app, { Gateway as RealGateway, Hub as RealHub, Thread as RealThread } from "../../src/edge/index.ts";
import { hasLedger } from "../../src/edge/runtime/storage.ts";
import { timeouts } from "../../src/edge/runtime/timeouts.ts";
import { withoutBuffer } from "./stored-rows.ts";

const rowsOf = (storage) =>
  hasLedger(storage) ? withoutBuffer(storage.sql.exec("SELECT tbl, key, value FROM ledger").toArray()) : [];

export class Hub extends RealHub {
  probe() {
    return { rows: rowsOf(this.ctx.storage) };
  }
}

const DEFAULT_TIMEOUTS = { ...timeouts };

/** While this URL is set, each interaction waits for a response from it before it reaches its Thread. */
let gate = null;

export class Gateway extends RealGateway {
  probe() {
    return { rows: rowsOf(this.ctx.storage) };
  }
}

export class Thread extends RealThread {
  #instanceId = crypto.randomUUID();

  async probe() {
    const rows = rowsOf(this.ctx.storage);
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
    if (url.pathname === "/probe-hub") return Response.json(await env.HUB.getByName("hub").probe());
    if (url.pathname === "/timeouts") return setTimeouts(await request.json());
    if (url.pathname !== "/gate") return app.fetch(request, env, ctx);
    gate = url.searchParams.get("url");
    return new Response();
  },
};
