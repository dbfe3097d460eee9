// The real edge, with a window into a Thread and a way to make one slow.
import app, { Gateway as RealGateway, Hub, Thread as RealThread } from "../../src/edge/index.ts";

export { Hub };

let gate = null;

export class Gateway extends RealGateway {
  probe() {
    return { rows: this.ctx.storage.sql.exec("SELECT tbl, key, value FROM ledger").toArray() };
  }
}

export class Thread extends RealThread {
  #life = crypto.randomUUID();

  async probe() {
    const rows = this.ctx.storage.sql.exec("SELECT tbl, key, value FROM ledger").toArray();
    return { life: this.#life, alarm: await this.ctx.storage.getAlarm(), rows };
  }

  async act(...args) {
    if (gate) await fetch(gate);
    return super.act(...args);
  }
}

export default {
  async fetch(request, env, ctx) {
    const url = new URL(request.url);
    if (url.pathname === "/probe") return Response.json(await env.THREAD.getByName(url.searchParams.get("id")).probe());
    if (url.pathname === "/probe-gateway") return Response.json(await env.GATEWAY.getByName("gateway").probe());
    if (url.pathname !== "/gate") return app.fetch(request, env, ctx);
    gate = url.searchParams.get("url");
    return new Response();
  },
};
