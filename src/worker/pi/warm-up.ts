/**
 * Runs one turn of a throwaway session in a spare process. Most of a new process's first turn is spent loading the
 * provider's client and compiling pi's code, so a thread that takes the spare afterwards is answered much sooner.
 */
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import type { CreateModelRuntimeOptions } from "@earendil-works/pi-coding-agent";
import { builtInExtensions, sdk } from "./sdk.ts";

/** These clients contact nothing but the base URL. Others, such as Bedrock's, first look for cloud credentials. */
const APIS = ["anthropic-messages", "openai-completions", "openai-responses", "openai-codex-responses"];

const NO_CREDENTIALS: NonNullable<CreateModelRuntimeOptions["credentials"]> = {
  read: async () => undefined,
  list: async () => [],
  modify: async () => undefined,
  delete: async () => {},
};

const NO_RESOURCES = {
  noExtensions: true,
  noSkills: true,
  noPromptTemplates: true,
  noThemes: true,
  noContextFiles: true,
};

const REFUSAL = "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";

/**
 * The session loads none of the user's settings, logins or extensions. Its configuration is written to `folder`, which is
 * removed afterwards, and its request goes to a loopback server that this function starts.
 */
export async function warmUp(api: string, folder: string): Promise<void> {
  const server = createServer((socket) => socket.on("error", () => {}).once("data", () => socket.end(REFUSAL)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const models = { providers: { "warm-up": { api, baseUrl, apiKey: "none", models: [{ id: "none" }] } } };
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "models.json"), JSON.stringify(models));
    writeFileSync(join(folder, "settings.json"), JSON.stringify({ retry: { enabled: false } }));
    await runTurn(api, folder);
  } finally {
    server.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

async function runTurn(api: string, folder: string): Promise<void> {
  const modelsPath = join(folder, "models.json");
  const modelRuntime = await sdk.ModelRuntime.create({ credentials: NO_CREDENTIALS, modelsPath });
  const model = modelRuntime.getModel("warm-up", "none");
  if (!model) return;
  // `noExtensions` would leave out the built-in ones, so they are passed as plain factories. None is started.
  const extensionFactories = builtInExtensions.map((each) => ("factory" in each ? each.factory : each));
  const services = await sdk.createAgentSessionServices({
    cwd: folder,
    agentDir: folder,
    modelRuntime,
    resourceLoaderOptions: { ...NO_RESOURCES, extensionFactories },
  });
  const sessionManager = sdk.SessionManager.inMemory();
  const { session } = await sdk.createAgentSessionFromServices({ services, sessionManager, model });
  if (APIS.includes(api)) await session.prompt("warm-up");
  session.dispose();
}
