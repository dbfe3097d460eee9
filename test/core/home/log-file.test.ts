import assert from "node:assert/strict";
import { appendFileSync, mkdtempSync, readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { LogReader } from "../../../src/cli/logs.ts";
import { appendToLog, createLog, rotatedFile } from "../../../src/host/log.ts";
import { registerSecrets } from "../../../src/worker/secrets/known.ts";
import { redact } from "../../../src/worker/secrets/redact.ts";

const folder = mkdtempSync(join(tmpdir(), "tiller-log-"));
after(() => rmSync(folder, { recursive: true }));

test("a reader that began before the log existed gets each line once across rotations, and the files stay small", () => {
  const file = join(folder, "logs", "rotating.log");
  const reader = new LogReader(file);
  const seen = reader.read();
  const written = Array.from({ length: 200 }, (_, number) => `line ${number}`);
  for (const [number, line] of written.entries()) {
    appendToLog(file, `${line}\n`, 100);
    if (number % 7 === 0) seen.push(...reader.read());
  }
  assert.deepEqual([...seen, ...reader.read()], written);
  for (const each of [file, rotatedFile(file)]) assert.ok(statSync(each).size < 110);
  assert.equal(statSync(file).mode & 0o077, 0);

  const kept = new LogReader(file).read();
  assert.ok(kept.length > 11);
  assert.deepEqual(kept, written.slice(-kept.length));
});

test("a line is returned only when it is whole", () => {
  const file = join(folder, "partial.log");
  const reader = new LogReader(file);
  const bytes = Buffer.from("café\n");
  appendFileSync(file, bytes.subarray(0, 4));
  assert.deepEqual(reader.read(), []);
  appendFileSync(file, bytes.subarray(4));
  assert.deepEqual(reader.read(), ["café"]);
});

test("a reader goes on after the log was emptied or deleted", () => {
  const file = join(folder, "emptied.log");
  const reader = new LogReader(file);
  for (const clear of [truncateSync, rmSync]) {
    appendFileSync(file, "a long line from before\n");
    reader.read();
    clear(file);
    appendFileSync(file, "after\n");
    assert.deepEqual(reader.read(), ["after"]);
  }
});

test("a secret is hidden in a line's message and in its fields", () => {
  const file = join(folder, "secrets.log");
  const secret = 'an "example" secret';
  registerSecrets([["API_KEY", secret]]);
  createLog("test", "info", { file, redact, isFileOnly: true }).info({ detail: secret }, `Sent ${secret}.`);
  const { detail, msg } = JSON.parse(readFileSync(file, "utf8"));
  assert.deepEqual([detail, msg], ["[hidden]", "Sent [hidden]."]);
});
