/** A strict stand-in for Discord, on loopback. */
import { Hono, type HonoRequest } from "hono";
import { listen, type Listening } from "../loopback.ts";
import { Client } from "./client.ts";
import { fileRoutes } from "./files.ts";
import { Gateway } from "./gateway.ts";
import { loadRequestCheck } from "./openapi.ts";
import { Buckets, isInteractionRoute, type RateLimits, REAL_LIMITS } from "./rate-limits.ts";
import { invalid, INVALID_FORM, Refusal } from "./refusal.ts";
import { type RestEnv, restRoutes } from "./routes.ts";
import { type Upload, World } from "./world.ts";

const PREFIX = "/api/v10";

export interface Call {
  readonly method: string;
  readonly path: string;
  readonly body: unknown;
}

/** Stands between the bot and Discord. It may answer instead, or call `serve` and spoil the answer. */
export type Interference = (call: Call, serve: () => Promise<Response>) => Response | Promise<Response>;

export interface Discord extends Listening {
  readonly world: World;
  readonly client: Client;
  readonly gateway: Gateway;
  readonly buckets: Buckets;
  interfere: Interference | null;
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
      if (!/^DiscordBot \(.+, .+\)/.test(c.req.header("user-agent") ?? ""))
        throw invalid("the User-Agent is not a bot's");
      const isAuthorized = isInteractionRoute(path) || c.req.header("authorization") === `Bot ${world.botToken}`;
      if (!isAuthorized) throw new Refusal(401, 0, "401: Unauthorized");
      const { body, files } = await readBody(c.req);
      const fault = check?.(method, path, body);
      if (fault) throw invalid(fault);
      c.set("body", body);
      c.set("files", files);
      const serve = async (): Promise<Response> => {
        const admitted = buckets.admit(method, path);
        if (admitted instanceof Response) return admitted;
        await next();
        for (const [name, value] of Object.entries(admitted)) c.res.headers.set(name, value);
        return c.res;
      };
      const response = await (discord.interfere ? discord.interfere({ method, path, body }, serve) : serve());
      // Hono would merge the real answer's headers into its replacement.
      c.res = undefined;
      c.res = response;
    })
    .route("/", restRoutes(world, client, gateway))
    .onError((error, c) => {
      const isBotsFault = !(error instanceof Refusal) || error.code === INVALID_FORM || error.code === 50006;
      const wasCutOff = c.req.raw.signal.aborted;
      if (isBotsFault && !wasCutOff) world.violations.push(`${c.req.method} ${c.req.path}: ${error.message}`);
      return (error instanceof Refusal ? error : new Refusal(500, 0, "500: Internal Server Error")).toResponse();
    })
    .notFound(() => new Refusal(404, 0, "404: Not Found").toResponse());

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
  const discord: Discord = { url: `${server.url}/api`, stop, world, client, gateway, buckets, interfere: null };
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
