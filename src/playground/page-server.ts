/** Serves the playground's page. It drives a shell, so it needs the link's secret, and our own Host and Origin. */
import { randomBytes } from "node:crypto";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { secureHeaders } from "hono/secure-headers";
import { streamSSE } from "hono/streaming";
import { timingSafeEqual } from "hono/utils/buffer";
import * as v from "valibot";
import { describeError } from "../protocol/text.ts";
import { actionSchema } from "./actions.ts";
import type { Discord } from "./discord/server.ts";
import { listen, type Listening } from "./loopback.ts";
import { readPageFiles } from "./page-files.ts";
import type { Timeline } from "./timeline/timeline.ts";
import type { ActionResult, Setting, Switch, View } from "./view.ts";
import { channelView, commandViews } from "./views.ts";
import { Visitor } from "./visitor.ts";

const REFUSAL = "Use the link that tiller printed.";
/** Ten files of the largest size, in base64. */
const BODY_LIMIT = 140 * 1024 * 1024;
/** Changes that come within this time share one view. */
const GATHER_MS = 20;

const POLICY = {
  defaultSrc: ["'none'"],
  scriptSrc: ["'self'"],
  styleSrc: ["'self'"],
  imgSrc: ["'self'", "data:"],
  connectSrc: ["'self'"],
  baseUri: ["'none'"],
  formAction: ["'none'"],
  frameAncestors: ["'none'"],
  // The browser itself then refuses to make markup of a string.
  requireTrustedTypesFor: ["'script'"],
};

export interface Playground {
  readonly discord: Discord;
  readonly timeline: Timeline;
  readonly setting: Setting;
  readonly press: (which: Switch) => void;
}

export async function servePage(playground: Playground): Promise<Listening> {
  const { discord, timeline, press } = playground;
  const { world } = discord;
  const secret = randomBytes(16).toString("base64url");
  const visitor = new Visitor(discord, timeline);
  const files = await readPageFiles();
  // Each open tab listens.
  for (const source of [world, timeline]) source.setMaxListeners(0);

  const app = new Hono()
    .use(secureHeaders({ contentSecurityPolicy: POLICY }))
    .use(async (c, next) => {
      const isOurs =
        `http://${c.req.header("host")}` === server.url && (c.req.header("origin") ?? server.url) === server.url;
      return isOurs ? next() : c.text(REFUSAL, 403);
    })
    .use("/api/*", async (c, next) =>
      (await timingSafeEqual(c.req.query("secret") ?? "", secret)) ? next() : c.text(REFUSAL, 403),
    )
    .get("/api/view", (c) =>
      streamSSE(c, async (stream) => {
        let timer: NodeJS.Timeout | undefined;
        const push = (): void => {
          timer = undefined;
          void stream.writeSSE({ data: JSON.stringify(viewOf(playground, visitor)) });
        };
        const pushSoon = (): void => void (timer ??= setTimeout(push, GATHER_MS));
        world.on("change", pushSoon);
        timeline.on("change", pushSoon);
        push();
        await new Promise<void>((resolve) => stream.onAbort(resolve));
        world.off("change", pushSoon);
        timeline.off("change", pushSoon);
        clearTimeout(timer);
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
    .post(
      "/api/act",
      bodyLimit({ maxSize: BODY_LIMIT, onError: (c) => c.json({ error: "That is too large: send less." }, 413) }),
      async (c) => {
        try {
          const action = v.parse(actionSchema, await c.req.json());
          if (action.kind !== "switch") return c.json(await visitor.act(action));
          press(action.which);
          return c.json({});
        } catch (error) {
          return c.json({ error: describeError(error) } satisfies ActionResult, 400);
        }
      },
    )
    .get("*", (c) => {
      const file = files.get(c.req.path);
      return file ? c.body(file.text, 200, { "content-type": `${file.type}; charset=utf-8` }) : c.notFound();
    });

  const server: Listening = await listen(app.fetch);
  return { ...server, url: `${server.url}/#${secret}` };
}

function viewOf({ discord: { world, gateway }, timeline, setting }: Playground, { notes }: Visitor): View {
  const channels = [...world.channels.values()].map((channel) => channelView(channel, notes));
  const users = [world.owner, world.bot].map(({ id, username }) => ({ id, name: username }));
  return {
    ...setting,
    presence: gateway.isConnected ? (gateway.presence?.activities[0]?.state ?? "") : null,
    names: Object.fromEntries([...channels, ...users].map(({ id, name }) => [id, name])),
    channels,
    commands: commandViews(world.commands),
    timeline: timeline.view,
  };
}
