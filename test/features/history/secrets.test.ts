// No part of a secret is in /export's page, or in the choices of /fork.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as v from "valibot";
import { choicesSchema } from "../../../src/protocol/choices.ts";
import { prepareQueryResult } from "../../../src/worker/supervisor/outgoing.ts";
import { supervisorFeatures } from "../../support/features.ts";
import { bench, filler, KEY, openThread, PASSPHRASE, PEM } from "../../support/secret-session.ts";

test("/export hides secrets inside the page's base64 session data, and leaves no other copy on disk", async (t) => {
  const { run } = await openThread(t, "2", [`Use ${KEY} and ${PASSPHRASE} and ${PEM} please`]);
  const { result, upload } = await run({ kind: "export" });
  const [, data] = /<script id="session-data"[^>]*>([^<]+)/.exec(String(upload));
  const { entries } = JSON.parse(Buffer.from(data, "base64").toString());
  assert.deepEqual(
    entries.filter(({ message }) => /user|assistant/.test(message?.role)).map(({ message }) => message.content[0].text),
    ["Use [hidden] and [hidden] and [hidden] please", "Read: Use [hidden] and [hidden] and [hidden] please"],
  );
  assert.deepEqual(readFileSync(result.upload.path), upload);
  assert.deepEqual(
    readdirSync(bench.root, { recursive: true }).filter((path) => path.endsWith(".html")),
    [join("o'home", "files", "2", "session.html")],
  );
});

test("/export keeps every entry of a session that takes several batches", async (t) => {
  const messages = ["é", "ab", "c"].map((word) => `${word} ${KEY} `.repeat(5_000).trim());
  const { run } = await openThread(t, "20", messages);
  const [, data] = /<script id="session-data"[^>]*>([^<]+)/.exec(String((await run({ kind: "export" })).upload));
  const { entries } = JSON.parse(Buffer.from(data, "base64").toString());
  assert.deepEqual(
    entries.filter(({ message }) => message?.role === "user").map(({ message }) => message.content[0].text),
    messages.map((text) => text.replaceAll(KEY, "[hidden]")),
  );
});

test("autocomplete hides a secret at the place where a choice's name is clipped", async (t) => {
  const { answer } = await openThread(t, "3", [filler(95) + KEY]);
  const choices = await answer({ queryName: "messages", threadId: "3", project: null, typed: "" });
  const { queryResult } = prepareQueryResult(1, "messages", choices, supervisorFeatures);
  assert.ok(v.is(choicesSchema, queryResult));
  assert.deepEqual(queryResult, [{ name: `${filler(95)}[hid…`, value: choices[0].value }]);
});
