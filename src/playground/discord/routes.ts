/** The REST routes that the bot uses. */
import { ChannelType, MessageFlags, PermissionFlagsBits, RESTJSONErrorCodes } from "discord-api-types/v10";
import { Hono } from "hono";
import * as v from "valibot";
import { ApiError, invalidFormBody } from "./api-error.ts";
import { applicationRoutes, type RestEnv } from "./application.ts";
import type { Client } from "./client.ts";
import { createForm, dmForm, editForm, parseForm, postForm, replyForm, threadEditForm, threadForm } from "./forms.ts";
import type { Gateway } from "./gateway.ts";
import { channelJson, memberJson, messageJson as toJson, rolesJson, userJson } from "./json.ts";
import type { Message, World } from "./world.ts";

const editWithFilesForm = v.strictObject({ ...editForm.entries, attachments: createForm.entries.attachments });

export function restRoutes(world: World, client: Client, gateway: Gateway): Hono<RestEnv> {
  const messageJson = (message: Message): object => toJson(world, message, world.hasContentIntent);
  const original = (token: string): Message => {
    const { original: message, channel } = client.answered(token);
    if (!message || !world.channel(channel.id).messages.includes(message))
      throw new ApiError(404, RESTJSONErrorCodes.UnknownMessage, "Unknown Message");
    return message;
  };
  return new Hono<RestEnv>()
    .route("/", applicationRoutes(world, client))
    .get("/gateway/bot", (c) => {
      const limit = { total: 1_000, remaining: gateway.identifiesLeft, reset_after: 3_600_000, max_concurrency: 1 };
      return c.json({ url: gateway.url, shards: 1, session_start_limit: limit });
    })
    .get("/guilds/:id/members/:user", (c) => {
      const member = c.req.param("id") === world.guildId && world.members.get(c.req.param("user"));
      if (!member) throw new ApiError(404, RESTJSONErrorCodes.UnknownMember, "Unknown Member");
      return c.json({ ...memberJson(member), user: userJson(member) });
    })
    .get("/guilds/:id", (c) => c.json({ id: world.guildId, owner_id: world.owner.id, roles: rolesJson(world) }))
    .get("/guilds/:id/roles", (c) => c.json(rolesJson(world)))
    .get("/guilds/:id/channels", (c) => {
      const notListed = [ChannelType.DM, ChannelType.PublicThread, ChannelType.PrivateThread];
      const listed = [...world.channels.values()].filter(({ type }) => !notListed.includes(type));
      return c.json(listed.map((each) => ({ ...channelJson(world, each), permission_overwrites: each.overwrites })));
    })
    .get("/channels/:id/thread-members/:user", (c) => {
      const { id, user } = c.req.param();
      if (!world.channel(id).members.has(user))
        throw new ApiError(404, RESTJSONErrorCodes.UnknownMember, "Unknown Member");
      return c.json({ id, user_id: user, flags: 0 });
    })
    .get("/channels/:id", (c) => c.json(channelJson(world, world.channel(c.req.param("id")))))
    .patch("/channels/:id", (c) => {
      const channel = world.channel(c.req.param("id"));
      const form = parseForm(threadEditForm, c.var.body);
      if ("name" in form) world.rename(channel, form.name);
      else world.archive(channel);
      return c.json(channelJson(world, channel));
    })
    .delete("/channels/:id", (c) => {
      const channel = world.channel(c.req.param("id"));
      if (channel.type !== ChannelType.PublicThread) throw invalidFormBody("the bot deletes only threads");
      if (!(BigInt(world.permissions ?? 0) & PermissionFlagsBits.ManageThreads))
        throw new ApiError(403, RESTJSONErrorCodes.MissingPermissions, "Missing Permissions");
      world.deleteThread(channel);
      return c.json(channelJson(world, channel));
    })
    .delete("/channels/:id/messages/:message", (c) => {
      const message = world.message(world.channel(c.req.param("id")), c.req.param("message"));
      if (message.author !== world.bot)
        throw new ApiError(403, RESTJSONErrorCodes.MissingPermissions, "Missing Permissions");
      world.remove(message);
      return c.body(null, 204);
    })
    .get("/channels/:id/messages/:message", (c) =>
      c.json(messageJson(world.message(world.channel(c.req.param("id")), c.req.param("message")))),
    )
    .on(["PUT", "DELETE"], "/channels/:id/messages/:message/reactions/:emoji/@me", (c) => {
      world.react(
        world.channel(c.req.param("id")),
        c.req.param("message"),
        c.req.param("emoji"),
        c.req.method === "PUT",
      );
      return c.body(null, 204);
    })
    .post("/interactions/:id/:token/callback", (c) => {
      client.answer(c.req.param("token"), c.var.body);
      return c.body(null, 204);
    })
    .post("/users/@me/channels", (c) => {
      const { id, type } = world.dmWith(parseForm(dmForm, c.var.body).recipient_id);
      return c.json({ id, type });
    })
    .get("/channels/:id/messages", (c) => {
      const after = BigInt(c.req.query("after") ?? 0);
      const page = world
        .channel(c.req.param("id"))
        .messages.filter(({ id, flags }) => BigInt(id) > after && !(flags & MessageFlags.Ephemeral))
        .slice(0, Number(c.req.query("limit") ?? 50));
      return c.json(page.reverse().map(messageJson));
    })
    .post("/channels/:id/messages", (c) => {
      const form = parseForm(createForm, c.var.body);
      const nonce = form.enforce_nonce ? form.nonce : undefined;
      const channel = world.channel(c.req.param("id"));
      const replyTo = channel.messages.find(({ id }) => id === form.message_reference?.message_id);
      if (!replyTo && form.message_reference?.fail_if_not_exists) throw invalidFormBody("message_reference is unknown");
      return c.json(messageJson(world.create(channel, form, { files: c.var.files, replyTo }, nonce)));
    })
    .patch("/channels/:id/messages/:message", (c) => {
      const message = world.message(world.channel(c.req.param("id")), c.req.param("message"));
      return c.json(messageJson(world.edit(message, parseForm(editWithFilesForm, c.var.body), c.var.files)));
    })
    .post("/channels/:id/messages/:message/threads", (c) => {
      const { name } = parseForm(threadForm, c.var.body);
      const { id, type, parentId } = world.startThread(world.channel(c.req.param("id")), c.req.param("message"), name);
      return c.json({ id, type, name, parent_id: parentId }, 201);
    })
    .post("/channels/:id/threads", (c) => {
      const { name, message, applied_tags: tagIds } = parseForm(postForm, c.var.body);
      const forum = world.channel(c.req.param("id"));
      if (forum.type !== ChannelType.GuildForum) throw invalidFormBody("only a forum takes a post");
      const tags = forum.tags.filter(({ id }) => tagIds.includes(id));
      if (tags.some(({ moderated }) => moderated))
        throw new ApiError(403, RESTJSONErrorCodes.MissingPermissions, "Missing Permissions");
      if (forum.tags.length > 0 && tags.length === 0)
        throw new ApiError(
          400,
          RESTJSONErrorCodes.TagRequiredToCreateAForumPostInThisChannel,
          "A tag is required to create a forum post in this channel",
        );
      const post = world.post(forum, world.bot, name, message.content);
      post.tags = tags;
      return c.json(channelJson(world, post), 201);
    })
    .put("/channels/:id/thread-members/:user", (c) => {
      const thread = world.channel(c.req.param("id"));
      if (thread.type !== ChannelType.PublicThread)
        throw new ApiError(
          400,
          RESTJSONErrorCodes.CannotExecuteActionOnThisChannelType,
          "Cannot execute action on this channel type",
        );
      if (thread.state !== "open")
        throw new ApiError(400, RESTJSONErrorCodes.InvalidActionOnArchivedThread, "Thread is archived");
      thread.members.add(c.req.param("user"));
      return c.body(null, 204);
    })
    .post("/webhooks/:id/:token", (c) => {
      const { channel, user } = client.answered(c.req.param("token"));
      return c.json(
        messageJson(world.append(channel, world.bot, parseForm(replyForm, c.var.body), { callerId: user.id })),
      );
    })
    .get("/webhooks/:id/:token/messages/@original", (c) => c.json(messageJson(original(c.req.param("token")))))
    .patch("/webhooks/:id/:token/messages/@original", (c) =>
      c.json(
        messageJson(world.edit(original(c.req.param("token")), parseForm(editWithFilesForm, c.var.body), c.var.files)),
      ),
    )
    .delete("/webhooks/:id/:token/messages/@original", (c) => {
      world.remove(original(c.req.param("token")));
      return c.body(null, 204);
    });
}
