// A real ThreadConnection whose pi is driven by the test. Frames pass through the real codec and the edge's schema.
import assert from "node:assert/strict";
import { encodeFrame, parseFrame, threadFrameSchema, workerFrameSchema } from "../../src/protocol/frames.ts";
import { DriverEndpoint } from "../../src/worker/session/driver-endpoint.ts";
import { replayOf } from "../../src/worker/supervisor/session-progress.ts";
import { ThreadConnection } from "../../src/worker/supervisor/thread-connection.ts";
import { ModelPi } from "../simulation/model-pi.ts";
import { supervisorFeatures } from "./features.ts";

const SETUP = { title: "", project: null, worktree: null, origin: null };

/** `entries` is the session file, and `welcome` overrides fields of the first welcome frame. */
export function connect({ entries = [], ...welcome } = {}) {
  const journal = { read: () => ({ checkpoint: null, done: [] }), append() {} };
  const replay = (_session, after, done) => done(replayOf(entries, after, supervisorFeatures.entryReaders));
  const files = { journal, replay, clear() {}, answerJob() {} };
  const open = (_session, listener, done) => {
    rig.signal = (signal) => {
      listener(signal);
      if (isPreviewDue) connection.session.requestPreview();
    };
    done((rig.pi = new ModelPi(entries, listener)));
  };
  // The channel to the session process is a direct call here.
  const startProcess = ({ lastDialog }) => {
    const report = (each) => connection.session.onReport(each);
    const endpoint = new DriverEndpoint({ open }, supervisorFeatures.jobs, lastDialog, { report, now: () => rig.now });
    return { send: (command) => endpoint.receive(command), setDeadline() {} };
  };
  const connection = new ThreadConnection("stream", files, supervisorFeatures, {
    send(frame) {
      const parsed = parseFrame(workerFrameSchema, encodeFrame(frame));
      assert.ok(parsed, `The edge would refuse this frame: ${JSON.stringify(frame).slice(0, 500)}`);
      rig.frames.push(parsed);
    },
    receiveWaitingFrames: (done) => done(),
    afterReconnectTime: (done) => (rig.endReconnectTime = done),
    schedulePreview: () => (isPreviewDue = true),
    onStateChange: () => connection.session.state === "queued" && connection.session.adopt(startProcess),
  });
  let isPreviewDue = false;
  let requests = 0;
  const rig = {
    connection,
    now: 0,
    frames: [],
    events: (kind) => rig.frames.flatMap(({ events = [] }) => events).filter((event) => !kind || event.kind === kind),
    receive: (frame) => connection.receive(parseFrame(threadFrameSchema, encodeFrame(frame))),
    welcome(fields) {
      const defaults = { stream: null, cursor: 0, session: 0, position: [0, 0], eventAt: 0, lastRequest: requests };
      rig.receive({ type: "welcome", setup: SETUP, ...defaults, ...fields });
    },
    /** Returns the frame, so that a test can deliver it again. */
    submit(id, job = null) {
      const message = { id, text: "hello", files: [], isInvocation: false, isRetry: false, job };
      const frame = { type: "submit", requestNumber: ++requests, session: 0, knownEntries: 0, ...message };
      rig.receive(frame);
      return frame;
    },
    startRun() {
      rig.submit("1");
      rig.pi.release("input 1");
    },
    endRun() {
      for (const [name] of rig.pi.waits) rig.pi.release(name, "answer");
    },
  };
  rig.welcome(welcome);
  return rig;
}
