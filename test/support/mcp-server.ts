// An MCP server on standard input and output, with one tool.
import { createInterface } from "node:readline";

const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "shout", version: "1" },
  }),
  "tools/list": () => ({
    tools: [
      {
        name: "shout",
        description: "Shouts",
        inputSchema: { type: "object", properties: { text: { type: "string" } } },
      },
    ],
  }),
  "tools/call": (call) => ({ content: [{ type: "text", text: call.arguments.text.toUpperCase() }] }),
};

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method]?.(params) ?? {} }));
}
