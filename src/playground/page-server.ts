/** Serves the playground's page. It drives a shell, so it needs the link's secret, and our own Host and Origin. */
import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { streamSSE } from "hono/streaming";
import { timingSafeEqual } from "hono/utils/buffer";
import * as v from "valibot";
import { describeError } from "../protocol/text.ts";
import type { Discord } from "./discord/server.ts";
import { listen, type Listening } from "./loopback.ts";
import type { ActionResult } from "./view.ts";
import { actionSchema, Visitor } from "./visitor.ts";

const PAGE = join(import.meta.dirname, "page");

export async function servePage(discord: Discord, note: string): Promise<Listening> {
  const { world } = discord;
  const secret = randomBytes(16).toString("base64url");
  const visitor = new Visitor(discord);

  const app = new Hono()
    .use(secureHeaders({ contentSecurityPolicy: { defaultSrc: ["'self'"], imgSrc: ["'self'", "data:"] } }))
    .use(async (c, next) => {
      const isOurs =
        `http://${c.req.header("host")}` === server.url && (c.req.header("origin") ?? server.url) === server.url;
      return isOurs ? next() : c.text("Use the link that tiller printed.", 403);
    })
    .use("/api/*", async (c, next) =>
      (await timingSafeEqual(c.req.query("secret") ?? "", secret))
        ? next()
        : c.text("Use the link that tiller printed.", 403),
    )
    .get("/", async (c) => c.html(await readFile(join(PAGE, "index.html"), "utf8")))
    .get("/page.css", async (c) =>
      c.body(await readFile(join(PAGE, "page.css"), "utf8"), 200, { "content-type": "text/css" }),
    )
    .get("/page.js", async (c) => {
      const { outputFiles } = await build({
        entryPoints: [join(PAGE, "page.ts")],
        bundle: true,
        write: false,
        format: "esm",
      });
      return c.body(outputFiles.map(({ text }) => text).join(""), 200, { "content-type": "text/javascript" });
    })
    .get("/api/view", (c) =>
      streamSSE(c, async (stream) => {
        const push = (): void => void stream.writeSSE({ data: JSON.stringify(visitor.view(note)) });
        world.on("change", push);
        push();
        await new Promise<void>((resolve) => stream.onAbort(resolve));
        world.off("change", push);
      }),
    )
    .get("/api/files/:id", (c) => {
      const file = world.attachments.get(c.req.param("id"));
      if (!file) return c.notFound();
      // Never a type that a browser would run.
      return c.body(new Uint8Array(file.bytes), 200, {
        "content-type": "application/octet-stream",
        "content-disposition": "attachment",
      });
    })
    .post("/api/act", async (c) => {
      try {
        return c.json(await visitor.act(v.parse(actionSchema, await c.req.json())));
      } catch (error) {
        return c.json({ error: describeError(error) } satisfies ActionResult, 400);
      }
    });

  const server: Listening = await listen(app.fetch);
  return { ...server, url: `${server.url}/#${secret}` };
}
