/**
 * The real edge, with two baselines in the same workerd. `/floor` only verifies and answers. `/floor/stored` also writes
 * one row in one Durable Object: the least that anything durable can do. `/floor/alarm` also sets an alarm, without which
 * nothing would resume the work after a restart.
 */
import { DurableObject } from "cloudflare:workers";
import type { Env } from "../../src/edge/discord/env.ts";
import edge from "../../src/edge/index.ts";
import { isSignedAndFresh } from "../../src/edge/routes/interactions.ts";

export { Gateway, Hub, Thread } from "../../src/edge/index.ts";

interface FloorEnv extends Env {
  readonly ONE_ROW: DurableObjectNamespace<OneRow>;
  readonly DISCORD_PUBLIC_KEY: string;
}

export class OneRow extends DurableObject {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    ctx.storage.sql.exec("CREATE TABLE IF NOT EXISTS messages (body TEXT)");
  }

  override alarm(): void {}

  store(body: string, hasAlarm: boolean): void {
    if (hasAlarm) void this.ctx.storage.setAlarm(Date.now() + 15);
    this.ctx.storage.sql.exec("INSERT INTO messages VALUES (?)", body);
  }
}

export default {
  async fetch(request: Request, env: FloorEnv, ctx: ExecutionContext): Promise<Response> {
    const { pathname } = new URL(request.url);
    if (!pathname.startsWith("/floor")) return edge.fetch(request, env, ctx);
    const bytes = await request.arrayBuffer();
    if (!(await isSignedAndFresh(request.headers, bytes, env.DISCORD_PUBLIC_KEY)))
      return new Response(null, { status: 401 });
    const body = new TextDecoder().decode(bytes);
    const { id } = JSON.parse(body) as { id: string };
    if (pathname !== "/floor") await env.ONE_ROW.getByName(pathname).store(body, pathname === "/floor/alarm");
    return Response.json({ type: 4, data: { content: id, allowed_mentions: { parse: [] } } });
  },
};
