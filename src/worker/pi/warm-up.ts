/**
 * Runs one turn of a throwaway session in a spare process. Most of a new process's first turn is spent loading the
 * provider's client and compiling pi's code, so a thread that takes the spare afterwards is answered much sooner.
 */
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { devNull, tmpdir } from "node:os";
import type { CreateModelRuntimeOptions } from "@earendil-works/pi-coding-agent";
import { sdk } from "./sdk.ts";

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

/** It loads none of the user's settings, logins or extensions. Its request goes to a loopback port of its own. */
export async function warmUp(api: string): Promise<void> {
  const server = createServer((socket) => socket.on("error", () => {}).once("data", () => socket.end(REFUSAL)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  await runTurn(api, `http://127.0.0.1:${(server.address() as AddressInfo).port}`).finally(() => server.close());
}

async function runTurn(api: string, baseUrl: string): Promise<void> {
  const modelRuntime = await sdk.ModelRuntime.create({ credentials: NO_CREDENTIALS, modelsPath: null });
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  modelRuntime.registerProvider("warm-up", {
    api,
    baseUrl,
    apiKey: "none",
    models: [{ id: "none", name: "none", reasoning: false, input: ["text"], cost, contextWindow: 1e6, maxTokens: 1 }],
  });
  const model = modelRuntime.getModel("warm-up", "none");
  if (!model) return;
  const settingsManager = sdk.SettingsManager.inMemory({ retry: { enabled: false } });
  const services = await sdk.createAgentSessionServices({
    cwd: tmpdir(),
    agentDir: devNull,
    settingsManager,
    modelRuntime,
    resourceLoaderOptions: NO_RESOURCES,
  });
  const sessionManager = sdk.SessionManager.inMemory();
  const { session } = await sdk.createAgentSessionFromServices({ services, sessionManager, model });
  if (APIS.includes(api)) await session.prompt("warm-up");
  session.dispose();
}
