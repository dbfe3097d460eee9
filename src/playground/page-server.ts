/**
 * Serves the playground's page and its API. The page can run shell commands through pi, so API requests need the secret
 * from the printed link, and every request needs this server's own Host and Origin.
 */
import { randomBytes } from "node:crypto";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { secureHeaders } from "hono/secure-headers";
import { streamSSE } from "hono/streaming";
import { timingSafeEqual } from "hono/utils/buffer";
import * as v from "valibot";
import { readBuiltFile } from "../host/package-files.ts";
import { describeError } from "../protocol/text.ts";
import { actionSchema } from "./action-schema.ts";
import type { Discord } from "./discord/server.ts";
import { listen, type Listening } from "./loopback.ts";
import { PageUser } from "./page-user.ts";
import type { Timeline } from "./timeline/timeline.ts";
import { channelView, commandViews } from "./view-builders.ts";
import type { ActionResult, PlaygroundInfo, Switch, View } from "./view.ts";

const FORBIDDEN_TEXT = "Use the link that tiller printed.";
/** Enough for ten files of the maximum size, in base64. */
const BODY_LIMIT = 140 * 1024 * 1024;
/** Changes that happen within this time are sent to the page as one update. */
const BATCH_MS = 20;

const CONTENT_SECURITY_POLICY = {
  defaultSrc: ["'none'"],
  scriptSrc: ["'self'"],
  styleSrc: ["'self'"],
  imgSrc: ["'self'", "data:"],
  connectSrc: ["'self'"],
  baseUri: ["'none'"],
  formAction: ["'none'"],
  frameAncestors: ["'none'"],
  // With Trusted Types required, the browser refuses to turn any string into markup.
  requireTrustedTypesFor: ["'script'"],
};

export interface Playground {
  readonly discord: Discord;
  readonly timeline: Timeline;
  readonly info: () => PlaygroundInfo;
  readonly press: (which: Switch) => void;
  /** Sends an event to the newest hook. */
  deliver(): Promise<void>;
}

export async function servePage(playground: Playground): Promise<Listening> {
  const { discord, timeline, press } = playground;
  const { world } = discord;
  const secret = randomBytes(16).toString("base64url");
  const pageUser = new PageUser(discord, timeline);
  const files = await readPageFiles();
  // Each open tab adds a listener, so Node's warning about too many listeners is turned off.
  for (const source of [world, timeline]) source.setMaxListeners(0);

  const app = new Hono()
    .use(secureHeaders({ contentSecurityPolicy: CONTENT_SECURITY_POLICY }))
    .use(async (c, next) => {
      const isSameOrigin =
        `http://${c.req.header("host")}` === server.url && (c.req.header("origin") ?? server.url) === server.url;
      return isSameOrigin ? next() : c.text(FORBIDDEN_TEXT, 403);
    })
    .use("/api/*", async (c, next) =>
      (await timingSafeEqual(c.req.query("secret") ?? "", secret)) ? next() : c.text(FORBIDDEN_TEXT, 403),
    )
    .get("/api/view", (c) =>
      streamSSE(c, async (stream) => {
        let timer: NodeJS.Timeout | undefined;
        const push = (): void => {
          timer = undefined;
          void stream.writeSSE({ data: JSON.stringify(viewOf(playground, pageUser)) });
        };
        const pushSoon = (): void => void (timer ??= setTimeout(push, BATCH_MS));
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
      // Attachments are always served as downloads, so that the browser never runs one as HTML or script.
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
          if (action.kind === "switch") press(action.which);
          else if (action.kind === "deliver") await playground.deliver();
          else return c.json(await pageUser.perform(action, c.req.query("tab") ?? ""));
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

function viewOf({ discord: { world, gateway }, timeline, info }: Playground, { clientState }: PageUser): View {
  const timelineView = timeline.view;
  const channels = [...world.channels.values()].map((channel) =>
    channelView(channel, clientState, timelineView.traces.find(({ threadId }) => threadId === channel.id)?.id),
  );
  const users = [world.owner, world.bot].map(({ id, username }) => ({ id, name: username }));
  return {
    ...info(),
    presence: gateway.isConnected ? (gateway.presence?.activities[0]?.state ?? "") : null,
    names: Object.fromEntries([...channels, ...users].map(({ id, name }) => [id, name])),
    channels,
    commands: commandViews(world.commands),
    timeline: timelineView,
  };
}

// The static files of the playground's page, which scripts/bundles.js builds from src/playground/page.

interface PageFile {
  readonly text: string;
  readonly type: string;
}

/** Returns the files by their URL paths. */
async function readPageFiles(): Promise<Map<string, PageFile>> {
  return new Map([
    ["/", { text: await readBuiltFile("page/index.html"), type: "text/html" }],
    ["/page.js", { text: await readBuiltFile("page/page.js"), type: "text/javascript" }],
    ["/style.css", { text: await readBuiltFile("page/style.css"), type: "text/css" }],
  ]);
}
