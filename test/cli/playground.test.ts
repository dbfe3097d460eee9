import assert from "node:assert/strict";
import { get } from "node:http";
import { test } from "node:test";
import { startPlayground } from "../support/playground.ts";

test("the page needs the link's secret, and its own Host and Origin", async () => {
  const { origin, address, act } = await startPlayground();
  assert.equal(new URL(origin).hostname, "127.0.0.1");
  const status = async (url, init) => (await fetch(url, init)).status;
  const kill = { method: "POST", body: JSON.stringify({ kind: "switch", which: "kill" }) };
  for (const query of ["", "?secret=", "?secret=guess"]) {
    assert.equal(await status(`${origin}/api/act${query}`, kill), 403);
    for (const path of ["view", "files/1"]) assert.equal(await status(`${origin}/api/${path}${query}`), 403);
  }
  for (const other of ["http://elsewhere.test", "null", "http://127.0.0.1"])
    assert.equal(await status(address("act"), { ...kill, headers: { origin: other } }), 403);
  for (const url of [origin, address("view")]) {
    const rebound = await new Promise((resolve) => get(url, { headers: { host: "elsewhere.test" } }, resolve));
    assert.equal(rebound.resume().statusCode, 403);
  }
  assert.equal((await act({ kind: "switch", which: "unplug" })).status, 400);
  assert.equal((await act({ kind: "switch", which: "wake" })).status, 200);

  const page = await fetch(origin);
  assert.match(page.headers.get("content-security-policy"), /default-src 'none'.*frame-ancestors 'none'/);
  assert.ok(!(await page.text()).includes(new URL(address("")).searchParams.get("secret")));
});
