import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { WebSocketServer } from "ws";
import { move } from "../../../src/features/move/worker/index.ts";
import { arrivalNoteFile } from "../../../src/features/move/worker/progress.ts";
import { writeFileAtomic } from "../../../src/host/atomic-file.ts";
import { openHome } from "../../../src/host/home.ts";
import { createLog } from "../../../src/host/log.ts";
import { Pool } from "../../../src/worker/supervisor/pool.ts";
import { eventually } from "../../support/basics.ts";
import { supervisorFeatures } from "../../support/features.ts";

const root = mkdtempSync(join(tmpdir(), "tiller-move-"));
after(() => rmSync(root, { recursive: true }));
const home = openHome(root);

test("the note about a move goes straight into pi's history, once, so a process that ends cannot lose it", () => {
  const entries = [];
  const sessionManager = { appendCustomMessageEntry: (_type, text) => entries.push(text) };
  const open = { session: { sessionManager, refreshContext() {} }, workspace: { home, threadId: "1", notes: [] } };
  writeFileAtomic(arrivalNoteFile(home, "1"), "It has moved.");
  const [beforePrompt] = move.parts.beforePrompt;
  beforePrompt(open);
  beforePrompt(open);
  assert.deepEqual(entries, ["It has moved."]);
});

test("a worker that ends a session before its socket has opened still attaches to the thread", async (t) => {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  const edge = { url: `http://127.0.0.1:${server.address().port}`, token: "token" };
  const limits = { idleMs: 3_600_000, size: 9, maxSessions: 1, maxWaiting: 1, maxWarm: 1 };
  const supervisor = { edge, limits, machine: { home }, log: createLog("worker", "silent") };
  const pool = new Pool({ supervisor, features: supervisorFeatures, hasModel: () => true, onStatusChange() {} });
  t.after(() => pool.close().then(() => server.close()));
  pool.attach("1");
  assert.equal(await pool.endSession("1"), true);
  await eventually(() => server.clients.size === 1);
});
