// The current worker, driven by the frames that a released edge sent. It must answer as the released worker did.
import assert from "node:assert/strict";
import { test } from "node:test";
import { WebSocketServer } from "ws";
import { listen } from "../../src/playground/loopback.ts";
import { writeFiles } from "../support/repo.ts";
import { startDesktop } from "./desktop.ts";
import { startCompatHarness, terminalSessionFolder } from "./projects.ts";
import { RawSocket } from "./raw-socket.ts";
import { openRecording, PEER_RELEASES, restoreDiscord } from "./recording.ts";
import { socketName } from "./relay.ts";

/** How many of these come depends on timing or on pi's version, so only the first in each thread is expected. */
const UNCOUNTED = ["about", "upload"];

/** The fields whose values must be the same as in the recording. */
function essence({ kind, id, dialog, order, how, active, kept, other, question, report, outcome }) {
  return { kind, id, dialog, order, how, active, kept, other, question, report: report?.kind, outcome: outcome?.kind };
}

/** The released edge closes the socket on a frame that lacks a field, or has one of another type. */
function assertHasFields(live, recorded, path) {
  if (recorded === null) return;
  assert.equal(typeof live, typeof recorded, `${path} has the wrong type`);
  if (typeof recorded !== "object") return;
  const keys = Object.keys(recorded).filter((key) => !Array.isArray(recorded) || key < live.length);
  for (const key of keys) {
    assert.ok(key in live, `${path}.${key} is missing`);
    assertHasFields(live[key], recorded[key], `${path}.${key}`);
  }
}

/** Answers a join as the recording does, and acknowledges every event. */
async function startRecordedEdge(entries, watch) {
  const { frame: ack } = entries.find(({ frame }) => frame?.type === "ack");
  const connections = [];
  const server = new WebSocketServer({ noServer: true });
  const listening = await listen(
    () => Response.json(entries.find((entry) => entry.join).response),
    (request, duplex, head) =>
      server.handleUpgrade(request, duplex, head, (socket) => {
        const raw = new RawSocket(socket, watch);
        socket.on("message", (data) => {
          const { first, events } = String(data) === "ping" ? {} : JSON.parse(String(data));
          if (events) raw.send({ ...ack, cursor: first + events.length - 1 });
        });
        connections.push({ name: socketName(request.url), path: request.url, raw });
        watch.changed();
      }),
  );
  const stop = () => {
    for (const client of server.clients) client.terminate();
    return listening.stop();
  };
  return { url: listening.url, connections, stop };
}

async function expectEvents(socket, events, seen) {
  // The replay opens no terminal, so there is no hand-off to report.
  for (const event of events.filter(({ kind }) => kind !== "lent")) {
    if (UNCOUNTED.includes(event.kind) && seen.has(event.kind)) continue;
    seen.add(event.kind);
    const all = () => socket.frames.flatMap((frame) => frame.events ?? []);
    const live = await socket.next(({ kind }) => kind === event.kind, JSON.stringify(event), all);
    assert.deepEqual(essence(live), essence(event));
    assertHasFields(live, event, event.kind);
  }
}

async function expectFrame(socket, frame, following) {
  if (frame.type === "preview") {
    // Previews may be dropped. One matters when the edge's next order was given while a tool was running.
    const isRunning = ({ activity }) => activity?.steps.some(({ state }) => state === "running");
    if (!isRunning(frame) || following?.from !== "edge") return;
    return assertHasFields(await socket.until(() => socket.frames.find(isRunning), "a preview"), frame, "preview");
  }
  const live = await socket.next(({ type }) => type === frame.type, JSON.stringify(frame));
  assertHasFields(live, frame, frame.type);
  assert.deepEqual([live.number, live.choices?.length], [frame.number, frame.choices?.length]);
}

for (const commit of PEER_RELEASES) {
  test(`the worker answers every frame that the edge of ${commit} sent`, async (t) => {
    const harness = await startCompatHarness();
    const recording = openRecording(commit, harness, 0);
    restoreDiscord(harness.discord.world, recording);
    writeFiles(terminalSessionFolder(harness, "notes"), recording.files("terminal-sessions"));
    const entries = recording.lines("frames.jsonl");
    const edge = await startRecordedEdge(entries, harness.watch);
    const { worker } = await startDesktop(harness, edge.url, "a-code-that-the-edge-ignores");
    t.after(async () => {
      if (!worker.hasEnded) await worker.ctrlC();
      await Promise.all([edge.stop(), harness.dispose()]);
    });

    const sockets = new Map();
    const steps = entries.filter(({ socket, frame }) => socket && frame?.type !== "ack");
    const drainsAt = steps.findIndex(({ frame, close }) => frame?.type === "leaving" || close);
    for (const [at, { socket: name, open, from, frame, close }] of steps.entries()) {
      const { socket, seen } = sockets.get(name) ?? {};
      if (at === drainsAt) {
        assert.deepEqual(
          edge.connections.filter(({ raw }) => raw.closeCode !== null),
          [],
        );
        process.kill(worker.pid, "SIGTERM");
      }
      if (open) {
        const { path, raw } = await harness.watch.until(() => edge.connections.find((each) => each.name === name));
        const [live, recorded] = [path, open].map((each) => new URL(each, edge.url));
        assert.equal(live.pathname, recorded.pathname);
        for (const [key, value] of recorded.searchParams) assert.equal(live.searchParams.get(key), value);
        sockets.set(name, { socket: raw, seen: new Set() });
      } else if (from === "edge") {
        if (frame) socket.send(frame);
        else socket.socket.close(close);
      } else if (frame?.events) await expectEvents(socket, frame.events, seen);
      else if (frame)
        await expectFrame(
          socket,
          frame,
          steps.slice(at + 1).find((step) => step.socket === name),
        );
    }
    assert.equal(await worker.ended, 0);
    assert.deepEqual(
      edge.connections.map(({ name }) => name),
      [...sockets.keys()],
      "no socket was opened twice",
    );
    const reached = (pattern) => harness.requests.some(({ raw }) => pattern.test(raw));
    for (const text of [
      /use tabs/,
      /not that/,
      /be very brief/,
      /list\.txt/,
      /keep the list/,
      /"reasoning_effort":"high"/,
    ])
      assert.ok(reached(text), `${text} reached the model`);
  });
}
