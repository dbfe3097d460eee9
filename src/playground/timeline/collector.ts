/**
 * An HTTP server that receives the timeline steps that the playground's edge reports. Its URL contains a secret, so
 * that other programs and web pages cannot post to it.
 */
import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import * as v from "valibot";
import { listen, type Listening } from "../loopback.ts";
import type { Timeline } from "./timeline.ts";
import { STAGES } from "./view.ts";

const batchSchema = v.object({
  threadId: v.string(),
  steps: v.array(
    v.object({
      number: v.number(),
      id: v.string(),
      text: v.string(),
      stage: v.picklist(STAGES),
      at: v.number(),
      why: v.optional(v.string()),
    }),
  ),
});

export async function startCollector(timeline: Timeline): Promise<Listening> {
  const path = `/${randomUUID()}`;
  const cursors = new Map<string, number>();
  const app = new Hono().post(path, async (c) => {
    const { threadId, steps } = v.parse(batchSchema, await c.req.json());
    for (const { number, id, text, ...step } of steps) {
      if (number <= (cursors.get(threadId) ?? 0)) continue;
      cursors.set(threadId, number);
      timeline.step({ id, threadId, text }, step);
    }
    return c.body(null, 204);
  });
  const server = await listen(app.fetch);
  return { ...server, url: server.url + path };
}
