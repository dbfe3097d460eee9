/** A scripted model behind an OpenAI-compatible endpoint, which real pi talks to. */
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Hono } from "hono";
import { streamSSE } from "hono/streaming";
import * as v from "valibot";
import { listen, type Listening } from "./loopback.ts";

export interface Said {
  readonly role: string;
  readonly text: string;
}

export interface ModelRequest {
  /** The conversation, without the system prompt. */
  readonly messages: readonly Said[];
  /** The request's body as it came. */
  readonly raw: string;
  /** Fires if pi gives up on the request. */
  readonly signal: AbortSignal;
}

export type Turn =
  | {
      /** Given in pieces, it is streamed as they come. */
      readonly text?: string | AsyncIterable<string>;
      readonly tools?: readonly { readonly name: string; readonly args: object }[];
      /** How full the model says that its context is. */
      readonly tokens?: number;
    }
  | { readonly status: number; readonly error: string };

export type Script = (request: ModelRequest) => Turn | Promise<Turn>;

export interface ScriptedModel extends Listening {
  /** Makes this the only provider of a pi folder. `traits` go into its first model's entry in `models.json`. */
  configure(agentDir: string, traits?: object, moreModels?: readonly object[]): void;
}

const content = v.union([v.string(), v.array(v.object({ text: v.optional(v.string(), "") }))]);
const requestSchema = v.object({ messages: v.array(v.object({ role: v.string(), content: v.nullish(content, "") })) });

export async function startModel(script: Script): Promise<ScriptedModel> {
  const app = new Hono().post("/v1/chat/completions", async (c) => {
    const raw = await c.req.text();
    const messages = v
      .parse(requestSchema, JSON.parse(raw))
      .messages.filter(({ role }) => role !== "system" && role !== "developer")
      .map(({ role, content: said }) => ({
        role,
        text: typeof said === "string" ? said : said.map(({ text }) => text).join(""),
      }));
    const turn = await script({ messages, raw, signal: c.req.raw.signal });
    if ("error" in turn) return Response.json({ error: { message: turn.error } }, { status: turn.status });
    return streamSSE(c, async (stream) => {
      for await (const chunk of chunksOf(turn)) await stream.writeSSE({ data: JSON.stringify(chunk) });
      await stream.writeSSE({ data: "[DONE]" });
    });
  });
  const server = await listen(app.fetch);
  return {
    ...server,
    configure(agentDir, traits, moreModels = []): void {
      const provider = {
        baseUrl: `${server.url}/v1`,
        api: "openai-completions",
        apiKey: "none",
        models: [{ id: "scripted", input: ["text", "image"], ...traits }, ...moreModels],
      };
      mkdirSync(agentDir, { recursive: true });
      writeFileSync(join(agentDir, "models.json"), JSON.stringify({ providers: { scripted: provider } }));
    },
  };
}

async function* chunksOf({
  text = "",
  tools = [],
  tokens = 100,
}: Exclude<Turn, { error: string }>): AsyncIterable<object> {
  const calls = tools.map(({ name, args }, index) => ({
    index,
    id: `call_${randomUUID()}`,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  for await (const piece of typeof text === "string" ? [text] : text)
    yield { choices: [{ index: 0, delta: { content: piece } }] };
  const end =
    calls.length > 0
      ? { delta: { tool_calls: calls }, finish_reason: "tool_calls" }
      : { delta: {}, finish_reason: "stop" };
  yield {
    choices: [{ index: 0, ...end }],
    usage: { prompt_tokens: tokens, completion_tokens: 10, total_tokens: tokens + 10 },
  };
}
