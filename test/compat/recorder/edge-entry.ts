// A release's edge, with two additions for the recorder: it lists every row that is written, and it can make calls
// between Durable Objects fail, so that rows which normally last a few milliseconds stay in storage.
// The recorder copies this file into the release's folder, so the import below is that release's code.
import app, * as edge from "../../../src/edge/index.ts";

/** The JSON text of each row. The write buffer repeats its rows at every commit, so this is a set. */
const written = new Set();
let isPartitioned = false;

function noteWrite(className, tbl, key, value) {
  if (tbl === "cells" && key === "buffer") for (const row of value) noteWrite(className, ...row);
  else written.add(JSON.stringify({ class: className, tbl, key, value }));
}

function observed(name, Released) {
  return class extends Released {
    constructor(ctx, env) {
      const { sql } = ctx.storage;
      const exec = sql.exec.bind(sql);
      sql.exec = (query, ...values) => {
        const [tbl, key, value] = values;
        if (query.startsWith("INSERT")) noteWrite(name, tbl, key, JSON.parse(value));
        return exec(query, ...values);
      };
      const reachable = (namespace) => ({
        getByName(id) {
          if (isPartitioned) throw new Error("The object cannot be reached.");
          return namespace.getByName(id);
        },
      });
      super(ctx, { ...env, HUB: reachable(env.HUB), THREAD: reachable(env.THREAD), GATEWAY: reachable(env.GATEWAY) });
    }
  };
}

export class Thread extends observed("Thread", edge.Thread) {}
export class Hub extends observed("Hub", edge.Hub) {}
export class Gateway extends observed("Gateway", edge.Gateway) {}

export default {
  fetch(request, env, ctx) {
    const { pathname } = new URL(request.url);
    if (pathname === "/written") return new Response(`[${[...written].join(",")}]`);
    if (pathname !== "/partition") return app.fetch(request, env, ctx);
    isPartitioned = true;
    return new Response();
  },
};
