import assert from "node:assert/strict";
import { test } from "node:test";
import { CONTENT_LIMIT } from "../../../src/edge/discord/render/body.ts";
import { respond } from "../../../src/edge/discord/respond.ts";
import { LINK_LIMIT } from "../../../src/features/operations/contract.ts";
import { renderOperation } from "../../../src/features/operations/edge/render.ts";
import { edgeFeatures } from "../../support/edge-features.ts";

test("when the edge fails, it quotes an ordinary form's text but not the answer to a login", async (t) => {
  t.mock.method(console, "error", () => {});
  const submit = async (name) => {
    const interaction = { kind: "modal", name, text: "what was typed", person: { id: "1" }, reply: { at: Date.now() } };
    return (await respond(interaction, {}, edgeFeatures, () => {})).data.content;
  };
  assert.match(await submit("edit"), /could not confirm[^]*what was typed/);
  assert.match(await submit("operation-answer"), /^(?![^]*what was typed).*could not confirm/);
});

test("the longest view fits a message with its link whole, and its text stays text", () => {
  const link = "https://login.example/?state=".padEnd(LINK_LIMIT, "a");
  const view = { state: "running", title: "*".repeat(300), text: "[a](b) ".repeat(140), link, code: "c".repeat(100) };
  const { content } = renderOperation("1", "m".repeat(48), view);
  assert.ok(content.length <= CONTENT_LIMIT);
  assert.ok(content.includes(`[Open login.example](${link})`));
  assert.doesNotMatch(content, /(?<!\\)\[a\]/);
});
