/** The REST routes for the application's own settings. */
import { sign } from "node:crypto";
import {
  ApplicationCommandType,
  ApplicationFlags,
  InteractionResponseType,
  InteractionType,
  RESTJSONErrorCodes,
} from "discord-api-types/v10";
import { Hono } from "hono";
import * as v from "valibot";
import { ApiError } from "./api-error.ts";
import type { Client } from "./client.ts";
import { commandsForm, parseForm } from "./forms.ts";
import { userJson } from "./json.ts";
import type { Upload, World } from "./world.ts";

const changeForm = v.strictObject({
  flags: v.optional(v.number()),
  interactions_endpoint_url: v.nullish(v.pipe(v.string(), v.url())),
});

export function applicationRoutes(world: World, client: Client): Hono<RestEnv> {
  const application = (): object => ({
    id: world.bot.id,
    name: world.bot.username,
    verify_key: world.publicKey,
    owner: userJson(world.owner),
    team: null,
    bot: userJson(world.bot),
    flags: world.hasContentIntent ? ApplicationFlags.GatewayMessageContentLimited : 0,
    interactions_endpoint_url: client.endpoint || null,
  });
  const commands = (applicationId: string): object[] => {
    if (applicationId !== world.bot.id) throw new ApiError(403, RESTJSONErrorCodes.MissingAccess, "Missing Access");
    return world.commands.map((command) => ({
      type: ApplicationCommandType.ChatInput,
      description: "",
      application_id: applicationId,
      ...command,
    }));
  };

  return new Hono<RestEnv>()
    .get("/applications/@me", (c) => c.json(application()))
    .patch("/applications/@me", async (c) => {
      const { flags, interactions_endpoint_url: endpoint } = parseForm(changeForm, c.var.body);
      if (endpoint && !(await verifyEndpoint(world, endpoint)))
        throw new ApiError(
          400,
          RESTJSONErrorCodes.GeneralError,
          "The specified interactions endpoint url could not be verified.",
        );
      if (endpoint !== undefined) client.endpoint = endpoint ?? "";
      if (flags !== undefined) world.hasContentIntent = (flags & ApplicationFlags.GatewayMessageContentLimited) !== 0;
      return c.json(application());
    })
    .get("/applications/:id/commands", (c) => c.json(commands(c.req.param("id"))))
    .put("/applications/:id/commands", (c) => {
      commands(c.req.param("id"));
      world.commands = parseForm(commandsForm, c.var.body);
      return c.json(commands(c.req.param("id")));
    })
    .get("/users/@me/guilds", (c) =>
      c.json(
        world.permissions === null ? [] : [{ id: world.guildId, name: "playground", permissions: world.permissions }],
      ),
    );
}

/** Verifies an endpoint URL as Discord does: it must answer a signed PING, and reject one with a bad signature. */
async function verifyEndpoint(world: World, endpoint: string): Promise<boolean> {
  const ping = (signed: string): Promise<Response> => {
    const [timestamp, body] = [String(Math.floor(Date.now() / 1000)), JSON.stringify({ type: InteractionType.Ping })];
    const signature = sign(null, Buffer.from(timestamp + (signed || body)), world.keys.privateKey).toString("hex");
    const headers = { "x-signature-ed25519": signature, "x-signature-timestamp": timestamp };
    return fetch(endpoint, { method: "POST", headers, body });
  };
  const [valid, forged] = await Promise.all([ping(""), ping("something else")]).catch(() => []);
  return forged?.status === 401 && (await valid?.text()) === JSON.stringify({ type: InteractionResponseType.Pong });
}

/** The parsed request, as the stand-in's REST routes receive it. */
export interface RestEnv {
  Variables: { body: unknown; files: Upload[] };
}
