/** A scripted model that the real pi calls through an OpenAI-compatible endpoint. */
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Hono } from "hono";
import { streamSSE } from "hono/streaming";
import * as v from "valibot";
import { listen, type Listening } from "./loopback.ts";

interface ChatMessage {
  readonly role: string;
  readonly text: string;
}

interface ModelRequest {
  /** The conversation, without the system prompt. */
  readonly messages: readonly ChatMessage[];
  /** The unparsed body of the request. */
  readonly raw: string;
  /** Aborts when pi cancels the request. */
  readonly signal: AbortSignal;
}

export type ModelResponse =
  | {
      /** An async iterable is streamed to pi chunk by chunk. */
      readonly text?: string | AsyncIterable<string>;
      readonly tools?: readonly { readonly name: string; readonly args: object }[];
      /** The number of prompt tokens to report, from which pi works out how full the context is. */
      readonly tokens?: number;
    }
  | { readonly status: number; readonly error: string };

export type Script = (request: ModelRequest) => ModelResponse | Promise<ModelResponse>;

export interface ScriptedModel extends Listening {
  /**
   * Writes a `models.json` that makes this the only provider in pi's `agentDir`. `modelFields` are added to the entry
   * of its first model.
   */
  configure(agentDir: string, modelFields?: object, moreModels?: readonly object[]): void;
}

const content = v.union([v.string(), v.array(v.object({ text: v.optional(v.string(), "") }))]);
const requestSchema = v.object({ messages: v.array(v.object({ role: v.string(), content: v.nullish(content, "") })) });

export async function startModel(script: Script): Promise<ScriptedModel> {
  const app = new Hono().post("/v1/chat/completions", async (c) => {
    const raw = await c.req.text();
    const messages = v
      .parse(requestSchema, JSON.parse(raw))
      .messages.filter(({ role }) => role !== "system" && role !== "developer")
      .map(({ role, content: parts }) => ({
        role,
        text: typeof parts === "string" ? parts : parts.map(({ text }) => text).join(""),
      }));
    const response = await script({ messages, raw, signal: c.req.raw.signal });
    if ("error" in response) return Response.json({ error: { message: response.error } }, { status: response.status });
    return streamSSE(c, async (stream) => {
      for await (const chunk of chunksOf(response)) await stream.writeSSE({ data: JSON.stringify(chunk) });
      await stream.writeSSE({ data: "[DONE]" });
    });
  });
  const server = await listen(app.fetch);
  return {
    ...server,
    configure(agentDir, modelFields, moreModels = []): void {
      const provider = {
        baseUrl: `${server.url}/v1`,
        api: "openai-completions",
        apiKey: "none",
        models: [{ id: "scripted", input: ["text", "image"], ...modelFields }, ...moreModels],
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
}: Exclude<ModelResponse, { error: string }>): AsyncIterable<object> {
  const calls = tools.map(({ name, args }, index) => ({
    index,
    id: `call_${randomUUID()}`,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  for await (const part of typeof text === "string" ? [text] : text)
    yield { choices: [{ index: 0, delta: { content: part } }] };
  const end =
    calls.length > 0
      ? { delta: { tool_calls: calls }, finish_reason: "tool_calls" }
      : { delta: {}, finish_reason: "stop" };
  yield {
    choices: [{ index: 0, ...end }],
    usage: { prompt_tokens: tokens, completion_tokens: 10, total_tokens: tokens + 10 },
  };
}
