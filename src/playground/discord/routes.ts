/** The REST routes that the bot uses. */
import { Hono } from "hono";
import type { Client } from "./client.ts";
import { commandsForm, createForm, dmForm, editForm, FLAG, parseForm, replyForm, threadForm } from "./forms.ts";
import { Refusal } from "./refusal.ts";
import { type Message, messageJson, type Upload, userJson, type World } from "./world.ts";

export interface RestEnv {
  Variables: { body: unknown; files: Upload[] };
}

export function restRoutes(world: World, client: Client): Hono<RestEnv> {
  const original = (token: string): Message => {
    const { original: message, channel } = client.answered(token);
    if (!message || !world.channel(channel.id).messages.includes(message))
      throw new Refusal(404, 10008, "Unknown Message");
    return message;
  };
  return new Hono<RestEnv>()
    .get("/applications/@me", (c) => {
      const { bot, publicKey, owner } = world;
      return c.json({ id: bot.id, name: bot.username, verify_key: publicKey, owner: userJson(owner), team: null });
    })
    .put("/applications/:id/commands", (c) => {
      if (c.req.param("id") !== world.bot.id) throw new Refusal(403, 50001, "Missing Access");
      world.commands = parseForm(commandsForm, c.var.body);
      return c.json(world.commands);
    })
    .post("/users/@me/channels", (c) => {
      const { id, type } = world.dmWith(parseForm(dmForm, c.var.body).recipient_id);
      return c.json({ id, type });
    })
    .get("/channels/:id/messages", (c) => {
      const after = BigInt(c.req.query("after") ?? 0);
      const page = world
        .channel(c.req.param("id"))
        .messages.filter(({ id, flags }) => BigInt(id) > after && !(flags & FLAG.ephemeral))
        .slice(0, Number(c.req.query("limit") ?? 50));
      return c.json(page.reverse().map(messageJson));
    })
    .post("/channels/:id/messages", (c) => {
      const form = parseForm(createForm, c.var.body);
      const nonce = form.enforce_nonce ? form.nonce : undefined;
      return c.json(messageJson(world.create(world.channel(c.req.param("id")), form, c.var.files, nonce)));
    })
    .patch("/channels/:id/messages/:message", (c) => {
      const message = world.message(world.channel(c.req.param("id")), c.req.param("message"));
      return c.json(messageJson(world.edit(message, parseForm(editForm, c.var.body))));
    })
    .post("/channels/:id/messages/:message/threads", (c) => {
      const { name } = parseForm(threadForm, c.var.body);
      const { id, type, parentId } = world.startThread(world.channel(c.req.param("id")), c.req.param("message"), name);
      return c.json({ id, type, name, parent_id: parentId }, 201);
    })
    .post("/webhooks/:id/:token", (c) => {
      const { channel, user } = client.answered(c.req.param("token"));
      return c.json(
        messageJson(world.append(channel, world.bot, parseForm(replyForm, c.var.body), { callerId: user.id })),
      );
    })
    .patch("/webhooks/:id/:token/messages/@original", (c) =>
      c.json(messageJson(world.edit(original(c.req.param("token")), parseForm(editForm, c.var.body)))),
    )
    .delete("/webhooks/:id/:token/messages/@original", (c) => {
      world.remove(original(c.req.param("token")));
      return c.body(null, 204);
    });
}
