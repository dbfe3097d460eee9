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
import type { Interaction } from "./discord/client.ts";
import { FLAG, type Modal } from "./discord/forms.ts";
import type { Discord } from "./discord/server.ts";
import { CHANNEL, type World } from "./discord/world.ts";
import { listen, type Listening } from "./loopback.ts";
import type { Action, ActionResult, View } from "./view.ts";

const PAGE = join(import.meta.dirname, "page");

const typed = {
  channelId: v.string(),
  text: v.pipe(v.string(), v.maxLength(6_000, "A message holds 6,000 characters.")),
};
const actionSchema: v.GenericSchema<Action> = v.variant("kind", [
  v.object({ kind: v.literal("say"), ...typed }),
  v.object({ kind: v.literal("submit"), ...typed }),
  v.object({ kind: v.literal("press"), channelId: v.string(), messageId: v.string(), label: v.string() }),
]);

export async function servePage(discord: Discord, note: string): Promise<Listening> {
  const { world, client } = discord;
  const secret = randomBytes(16).toString("base64url");
  let openForm: Modal | null = null;

  const interactionFor = (action: Action): Interaction => {
    const channel = world.channel(action.channelId);
    if (action.kind === "press")
      return client.button(world.owner, world.message(channel, action.messageId), action.label);
    if (action.kind === "submit") {
      if (!openForm) throw new Error("That form is closed.");
      return client.modal(world.owner, channel, openForm, action.text);
    }
    const [, name, rest = ""] = /^\/(\w+)(?:\s+(?:prompt:)?(.*))?$/s.exec(action.text.trim()) ?? [];
    const command = world.commands.find((each) => each.name === name);
    if (!command) return client.command(world.owner, channel, "pi", { prompt: action.text });
    return client.command(world.owner, channel, command.name, "options" in command ? { prompt: rest } : {});
  };

  const app = new Hono()
    .use(secureHeaders({ contentSecurityPolicy: { defaultSrc: ["'self'"], imgSrc: ["data:"] } }))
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
        const push = (): void => void stream.writeSSE({ data: JSON.stringify(viewOf(world, note)) });
        world.on("change", push);
        push();
        await new Promise<void>((resolve) => stream.onAbort(resolve));
        world.off("change", push);
      }),
    )
    .post("/api/act", async (c) => {
      try {
        const { callback } = await client.send(interactionFor(v.parse(actionSchema, await c.req.json())));
        if (callback?.type !== 9) return c.json({} satisfies ActionResult);
        openForm = callback.data;
        const form = { title: openForm.title, value: openForm.components[0]?.component.value ?? "" };
        return c.json({ form } satisfies ActionResult);
      } catch (error) {
        return c.json({ error: describeError(error) } satisfies ActionResult, 400);
      }
    });

  const server: Listening = await listen(app.fetch);
  return { ...server, url: `${server.url}/#${secret}` };
}

function viewOf(world: World, note: string): View {
  const channels = [...world.channels.values()].map(({ id, name, type, messages }) => ({
    id,
    name,
    isThread: type === CHANNEL.thread,
    messages: messages.map((message) => ({
      id: message.id,
      content: message.content,
      isPrivate: (message.flags & FLAG.ephemeral) !== 0,
      buttons: message.components.flatMap((row) => row.components.map(({ label }) => label)),
      files: message.files.map((file) => file.name),
    })),
  }));
  return { note, channels };
}
