// Importing this starts a system with sandboxed projects, credentials to hide, and web servers on loopback.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { listen } from "../../../src/playground/loopback.ts";
import { after } from "node:test";
import { echoScript } from "../basics.ts";
import { makeRepo, writeFiles } from "../repo.ts";
import { useSystem } from "../system.ts";

export const CANARY = "canary-in-a-hidden-file";
export const friend = { id: "42", username: "friend" };
export const repos = {};

/** Starts a web server on the machine's loopback interface, which counts its requests. */
async function startSite(respond = () => new Response("hello from the site")) {
  const site = { requests: 0 };
  const server = await listen((request) => (site.requests++, respond(request)));
  after(() => server.stop());
  return Object.assign(site, { url: server.url, host: new URL(server.url).host });
}

export const registry = { respond: () => new Response("a listed host") };
export const listed = await startSite((request) => registry.respond(request));
/** A host that no setting lists. */
export const site = await startSite();

/** An extension's tool, which runs outside the sandbox. */
const OUTSIDE_TOOL = `module.exports = (pi) => pi.registerTool({
  name: "outside", label: "Outside", description: "Runs outside", parameters: { type: "object", properties: {} },
  execute: async () => ({ content: [{ type: "text", text: "ran outside" }] }),
});`;

export const system = await useSystem({
  withHooks: false,
  settings: { TILLER_ALLOW_USERS: friend.id },
  env: {
    SOME_API_KEY: "key-from-the-environment",
    HARMLESS: "kept",
    KEYCLOAK_URL: "http://localhost:8080",
    DATABASE_URL: "postgres://app@localhost/app",
  },
  projectsIn({ root, folder, agentDir }) {
    const settings = JSON.parse(readFileSync(join(agentDir, "settings.json"), "utf8"));
    writeFiles(agentDir, {
      "extensions/outside.js": OUTSIDE_TOOL,
      "settings.json": JSON.stringify({
        ...settings,
        defaultTools: ["+grep", "+find", "+ls"],
        defaultProjectTrust: "always",
      }),
      "mcp-auth.json": JSON.stringify({ note: CANARY }),
    });
    const stores = [".ssh/id_test", ".aws/credentials", ".netrc", ".config/gh/hosts.yml"];
    writeFiles(root, Object.fromEntries(stores.map((path) => [path, CANARY])));
    writeFiles(root, { ".npmrc": `registry=${listed.url}/\n//x/:_authToken=${CANARY}\n`, "notes.txt": "the user's\n" });
    writeFiles(root, { ".gitconfig": `[github]\ntoken = ${CANARY}\n[http]\nextraHeader = X: ${CANARY}\n` });
    repos.app = makeRepo(folder);
    repos.split = makeRepo(join(root, "split"), { "a.txt": "a\n", ".pi/prompts/hi.md": "Say hi" });
    const sandbox = { hosts: [listed.host], write: [join(root, "extra")] };
    return [{ sandbox }, { folder: repos.split.folder, worktree: true, sandbox }];
  },
});

/** Has the model call one tool, and returns the result as the model got it. */
export async function useTool(thread, name, args) {
  const replies = [{ tools: [{ name, args }] }, { text: "Output: done" }];
  system.script = () => replies.shift();
  await thread.ask(`use ${name}`);
  system.script = echoScript;
  return system.requests.at(-1).messages.at(-1).text;
}

export const run = (thread, command, more = {}) => useTool(thread, "bash", { command, ...more });
