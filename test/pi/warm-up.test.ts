import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { warmUp } from "../../src/worker/pi/warm-up.ts";

/** The hosts to which the warm-up sends a request. */
async function hostsCalledFor(api) {
  const hosts = [];
  const folder = join(tmpdir(), `tiller-warm-up-${randomUUID()}`);
  const onRequest = ({ request }) => hosts.push(new URL(request.origin).hostname);
  subscribe("undici:request:create", onRequest);
  await warmUp(api, folder).finally(() => unsubscribe("undici:request:create", onRequest));
  assert.ok(!existsSync(folder));
  return hosts;
}

for (const api of ["anthropic-messages", "openai-completions", "openai-responses"])
  test(`a spare's warm-up for ${api} makes one request, to loopback`, async () =>
    assert.deepEqual(await hostsCalledFor(api), ["127.0.0.1"]));

test("a spare's warm-up makes no request for an API whose client looks for cloud credentials", async () =>
  assert.deepEqual(await hostsCalledFor("bedrock-converse-stream"), []));
