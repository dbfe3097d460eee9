/**
 * A stand-in for a model provider that needs a login, by device code, by pasted code or with an API key, and the pi
 * extension that registers it.
 */
import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Hono } from "hono";
import { listen, type Listening } from "../loopback.ts";
import { LOGIN_MODEL_NAME } from "../sample/stops.ts";

const TOKEN_LIFE_MS = 24 * 60 * 60_000;
/** Any API key that starts with this is accepted. */
const KEY_PREFIX = "playground-";

interface LoginStandIn extends Listening {
  /** Adds the provider to pi's `agentDir`, which must be a temporary folder. */
  install(agentDir: string): void;
  /** Every token and key that has been used so far stops working. */
  expireLogins(): void;
}

/** A request that has a valid login is passed on to the scripted model at `modelUrl`. */
export async function startLoginProvider(modelUrl: string): Promise<LoginStandIn> {
  const devices = new Map<string, PromiseWithResolvers<void>>();
  const codes = new Set<string>();
  const used = new Set<string>();
  const expired = new Set<string>();
  const newCode = (): string => {
    const code = randomBytes(16).toString("hex");
    codes.add(code);
    return code;
  };
  const newTokens = (): object => ({
    access: KEY_PREFIX + randomBytes(16).toString("hex"),
    refresh: newCode(),
    expires: Date.now() + TOKEN_LIFE_MS,
  });

  const app = new Hono()
    .post("/device", (c) => {
      const userCode = randomBytes(4).toString("hex").toUpperCase().replace(/^..../, "$&-");
      devices.set(userCode, Promise.withResolvers());
      return c.json({ userCode });
    })
    .post("/device/token", async (c) => {
      const device = devices.get((await c.req.json<{ userCode: string }>()).userCode);
      if (!device) return c.json({ error: "That device code is unknown." }, 400);
      await device.promise;
      return c.json(newTokens());
    })
    .get("/activate", (c) => {
      const typed = c.req.query("code");
      const device = devices.get(typed?.trim().toUpperCase() ?? "");
      device?.resolve();
      if (device) return c.html(page("<p>You are signed in. Go back to the chat.</p>"));
      const problem = typed === undefined ? "" : "<p>That code is not right.</p>";
      return c.html(
        page(`${problem}<form><label>Code <input name="code" autofocus></label> <button>Sign in</button></form>`),
      );
    })
    .get("/authorize", (c) => c.html(page(`<p>Paste this code in the chat:</p><p><code>${newCode()}</code></p>`)))
    .post("/token", async (c) => {
      const { code } = await c.req.json<{ code: string }>();
      // Real providers quote the code too, so this shows that the bot hides it.
      return codes.delete(code) ? c.json(newTokens()) : c.json({ error: `The code ${code} is not valid.` }, 400);
    })
    .post("/v1/chat/completions", async (c) => {
      const token = c.req.header("authorization")?.replace(/^Bearer /, "") ?? "";
      if (!token.startsWith(KEY_PREFIX) || expired.has(token))
        return c.json({ error: { message: `The API key has expired, or does not start with "${KEY_PREFIX}".` } }, 401);
      used.add(token);
      const { body, status } = await fetch(modelUrl + c.req.path, {
        method: "POST",
        body: await c.req.text(),
        signal: c.req.raw.signal,
      });
      return new Response(body, {
        status,
        headers: { "content-type": status === 200 ? "text/event-stream" : "application/json" },
      });
    });
  // When pi is stopped it drops its request, and Hono would print that as an error.
  app.onError((error, c) => c.json({ error: String(error) }, 500));
  const server = await listen(app.fetch);
  return {
    ...server,
    install(agentDir): void {
      mkdirSync(join(agentDir, "extensions"), { recursive: true });
      writeFileSync(join(agentDir, "extensions", "playground-login.js"), extensionSource(server.url));
    },
    expireLogins: () => used.forEach((token) => expired.add(token)),
  };
}

function page(body: string): string {
  const head = `<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>${PROVIDER_NAME}</title>`;
  return `<!doctype html><html lang="en">${head}<body style="font: 18px system-ui"><h1>${PROVIDER_NAME}</h1>${body}</body></html>`;
}

const PROVIDER_NAME = "Playground AI";

/** The source of a single file, because pi loads it from its own folder, outside the package. */
function extensionSource(url: string): string {
  return `const url = ${JSON.stringify(url)};

async function post(path, body, signal) {
  const response = await fetch(url + path, { method: "POST", body: JSON.stringify(body), signal });
  const json = await response.json();
  if (!response.ok) throw new Error(json.error);
  return json;
}

async function login({ onSelect, onDeviceCode, onAuth, onManualCodeInput, signal }) {
  const options = [
    { id: "device", label: "Enter a code on a page" },
    { id: "paste", label: "Paste a code from a page" },
  ];
  if ((await onSelect({ message: "How do you want to sign in?", options })) === "device") {
    const { userCode } = await post("/device", {}, signal);
    onDeviceCode({ userCode, verificationUri: url + "/activate" });
    return post("/device/token", { userCode }, signal);
  }
  onAuth({ url: url + "/authorize" });
  const pasted = await onManualCodeInput();
  return post("/token", { code: URL.parse(pasted)?.searchParams.get("code") ?? pasted }, signal);
}

export default function register(pi) {
  pi.registerProvider("playground", {
    name: ${JSON.stringify(PROVIDER_NAME)},
    baseUrl: url + "/v1",
    api: "openai-completions",
    apiKey: "$PLAYGROUND_API_KEY",
    oauth: {
      name: ${JSON.stringify(PROVIDER_NAME)},
      login,
      refreshToken: ({ refresh }, signal) => post("/token", { code: refresh }, signal),
      getApiKey: ({ access }) => access,
    },
    models: [
      {
        id: "scripted-with-login",
        name: ${JSON.stringify(LOGIN_MODEL_NAME)},
        reasoning: false,
        input: ["text", "image"],
        cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
        contextWindow: 128000,
        maxTokens: 16384,
      },
    ],
  });
}
`;
}
