/** A strict stand-in for Discord, on loopback. */
import { RESTJSONErrorCodes } from "discord-api-types/v10";
import { Hono, type HonoRequest } from "hono";
import { listen, type Listening } from "../loopback.ts";
import { ApiError, invalidFormBody } from "./api-error.ts";
import type { RestEnv } from "./application.ts";
import { Client } from "./client.ts";
import { fileRoutes } from "./files.ts";
import { Gateway } from "./gateway.ts";
import { loadRequestCheck } from "./openapi.ts";
import { Buckets, isInteractionRoute, type RateLimits, REAL_LIMITS } from "./rate-limits.ts";
import { restRoutes } from "./routes.ts";
import { type Upload, World } from "./world.ts";

const PREFIX = "/api/v10";

interface Call {
  readonly method: string;
  readonly path: string;
  readonly body: unknown;
}

/**
 * Lets a test intercept the bot's REST calls. It may return its own response, or call `serve` and then replace or delay
 * the real one.
 */
type Interceptor = (call: Call, serve: () => Promise<Response>) => Response | Promise<Response>;

export interface Discord extends Listening {
  readonly world: World;
  readonly client: Client;
  readonly gateway: Gateway;
  readonly buckets: Buckets;
  intercept: Interceptor | null;
}

export async function startDiscord(limits: RateLimits = REAL_LIMITS): Promise<Discord> {
  const specFile = process.env.TILLER_DISCORD_OPENAPI;
  const check = specFile ? await loadRequestCheck(specFile) : null;
  const world = new World();
  const gateway = new Gateway(world);
  const client = new Client(world, check, (interaction) => gateway.dispatch("INTERACTION_CREATE", () => interaction));
  const buckets = new Buckets(limits);

  const app = new Hono<RestEnv>()
    .basePath(PREFIX)
    .use(async (c, next) => {
      const path = c.req.path.slice(PREFIX.length);
      const { method } = c.req;
      // The first release, which the compatibility tests run, has its name in place of the URL.
      if (!/^DiscordBot \((https:\/\/.+|pi-tiller), .+\)/.test(c.req.header("user-agent") ?? ""))
        throw invalidFormBody("the User-Agent is not a bot's");
      const isAuthorized = isInteractionRoute(path) || c.req.header("authorization") === `Bot ${world.botToken}`;
      if (!isAuthorized) throw new ApiError(401, RESTJSONErrorCodes.GeneralError, "401: Unauthorized");
      const { body, files } = await readBody(c.req);
      // JSON escapes a surrogate only if it lacks its other half.
      if (/(?<!\\)(\\\\)*\\ud[89a-f]/.test(JSON.stringify(body) ?? ""))
        throw invalidFormBody("the text is not valid Unicode");
      const problem = check?.(method, path, body);
      if (problem) throw invalidFormBody(problem);
      c.set("body", body);
      c.set("files", files);
      const serve = async (): Promise<Response> => {
        const admitted = buckets.admit(method, path);
        if (admitted instanceof Response) return admitted;
        await next();
        for (const [name, value] of Object.entries(admitted)) c.res.headers.set(name, value);
        return c.res;
      };
      const response = await (discord.intercept ? discord.intercept({ method, path, body }, serve) : serve());
      // Clearing the response first stops Hono from merging the real response's headers into the replacement.
      c.res = undefined;
      c.res = response;
    })
    .route("/", restRoutes(world, client, gateway))
    .onError((error, c) => {
      const isViolation =
        !(error instanceof ApiError) ||
        error.code === RESTJSONErrorCodes.InvalidFormBodyOrContentType ||
        error.code === RESTJSONErrorCodes.CannotSendAnEmptyMessage;
      const wasAborted = c.req.raw.signal.aborted;
      if (isViolation && !wasAborted) world.violations.push(`${c.req.method} ${c.req.path}: ${error.message}`);
      return (
        error instanceof ApiError
          ? error
          : new ApiError(500, RESTJSONErrorCodes.GeneralError, "500: Internal Server Error")
      ).toResponse();
    })
    .notFound(() => new ApiError(404, RESTJSONErrorCodes.GeneralError, "404: Not Found").toResponse());

  const files = fileRoutes(world);
  const server = await listen(
    (request) => (new URL(request.url).pathname.startsWith("/attachments/") ? files : app).fetch(request),
    (...upgrade) => gateway.accept(...upgrade),
  );
  world.fileHost = server.url;
  gateway.url = server.url.replace("http", "ws");
  const stop = (): Promise<void> => {
    gateway.stop();
    return server.stop();
  };
  const discord: Discord = { url: `${server.url}/api`, stop, world, client, gateway, buckets, intercept: null };
  return discord;
}

async function readBody(request: HonoRequest): Promise<{ body: unknown; files: Upload[] }> {
  const type = request.header("content-type") ?? "";
  if (type.startsWith("application/json")) return { body: await request.json(), files: [] };
  if (!type.startsWith("multipart/form-data")) return { body: undefined, files: [] };
  const { payload_json: payload, ...rest } = await request.parseBody();
  const parts = Object.values(rest).filter((part) => part instanceof File);
  const files = await Promise.all(parts.map(async (part) => ({ name: part.name, bytes: await part.bytes() })));
  return { body: typeof payload === "string" ? JSON.parse(payload) : undefined, files };
}
