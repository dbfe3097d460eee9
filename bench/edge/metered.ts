/** The real edge, counting what Cloudflare would bill. `GET /meter` reads the counts, and `DELETE` zeroes them. */
import type { Env } from "../../src/edge/discord/env.ts";
import edge, * as objects from "../../src/edge/index.ts";
import type { Usage, Reading } from "./usage.ts";

const zero = (): Usage => ({ requests: 0, previews: 0, alarms: 0, rowsWritten: 0, rowsRead: 0, awakeMs: 0 });
const usages: Reading["usages"] = { Worker: zero(), Thread: zero(), Hub: zero(), Gateway: zero() };
const alarmed = new Set<string>();
const awake = new Set<Meter>();

class Meter {
  readonly #usage: Usage;
  readonly #id: string;
  #open = 0;
  #since = 0;

  constructor(ctx: DurableObjectState, usage: Usage) {
    this.#usage = usage;
    const id = (this.#id = ctx.id.toString());
    const { storage } = ctx;
    const exec = storage.sql.exec.bind(storage.sql);
    const [setAlarm, deleteAlarm] = [storage.setAlarm.bind(storage), storage.deleteAlarm.bind(storage)];
    const waitUntil = ctx.waitUntil.bind(ctx);
    storage.sql.exec = ((...query: Parameters<typeof exec>) => {
      const cursor = exec(...query);
      const rows = cursor.toArray();
      usage.rowsWritten += cursor.rowsWritten;
      usage.rowsRead += cursor.rowsRead;
      return { toArray: () => rows };
    }) as typeof exec;
    storage.setAlarm = (at) => (usage.rowsWritten++, alarmed.add(id), setAlarm(at));
    storage.deleteAlarm = () => (usage.rowsWritten++, alarmed.delete(id), deleteAlarm());
    ctx.waitUntil = (work) => waitUntil(this.#awakeFor(() => work));
  }

  request(name: string, args: readonly unknown[], handle: () => unknown): Promise<unknown> {
    this.#usage.requests++;
    if (name === "alarm") {
      this.#usage.alarms++;
      alarmed.delete(this.#id);
    }
    if (name === "webSocketMessage" && String(args[1]).startsWith('{"type":"preview"')) this.#usage.previews++;
    return this.#awakeFor(handle);
  }

  async #awakeFor(work: () => unknown): Promise<unknown> {
    if (this.#open++ === 0) this.#since = Date.now();
    awake.add(this);
    try {
      return await work();
    } finally {
      if (--this.#open === 0) {
        this.#usage.awakeMs += Date.now() - this.#since;
        awake.delete(this);
      }
    }
  }
}

type ObjectClass = new (ctx: DurableObjectState, env: Env) => object;

function metered(Real: ObjectClass, usage: Usage): ObjectClass {
  class Metered extends Real {
    readonly meter: Meter;

    constructor(ctx: DurableObjectState, env: Env) {
      const meter = new Meter(ctx, usage);
      super(ctx, env);
      this.meter = meter;
    }
  }
  const methods = Real.prototype as Record<string, (...args: unknown[]) => unknown>;
  // The exported class only adds the features. Its parent class declares the methods.
  const names = Object.getOwnPropertyNames(Object.getPrototypeOf(methods));
  for (const name of names.filter((each) => each !== "constructor")) {
    Reflect.set(Metered.prototype, name, function (this: Metered, ...args: unknown[]) {
      return this.meter.request(name, args, () => methods[name]?.apply(this, args));
    });
  }
  return Metered;
}

export const Thread = metered(objects.Thread, usages.Thread);
export const Hub = metered(objects.Hub, usages.Hub);
export const Gateway = metered(objects.Gateway, usages.Gateway);

export default {
  async fetch(request: Request, env: Env, ctx: ExecutionContext): Promise<Response> {
    if (new URL(request.url).pathname !== "/meter") {
      usages.Worker.requests++;
      return edge.fetch(request, env, ctx);
    }
    if (request.method === "DELETE") for (const usage of Object.values(usages)) Object.assign(usage, zero());
    return Response.json({ usages, activeObjects: alarmed.size + awake.size } satisfies Reading);
  },
};
