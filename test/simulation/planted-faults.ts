// Faults that the checker must catch. Loaded with --import, this plants the one that PLANTED_FAULT names, by
// changing the source as Node reads it.
import { registerHooks } from "node:module";

export const PLANTED = {
  "the narrow flag": [
    "src/protocol/steering.ts",
    "return session.isStreaming;",
    "return (session.agent?.state ?? session).isStreaming;",
  ],
  "evicting on the narrow flag": [
    "src/worker/session/driver.ts",
    "!(isSessionBusy(pi.session) || pi.session.isCompacting || pi.isSettling)",
    "!(pi.session.agent.state.isStreaming || pi.session.isCompacting || pi.isSettling)",
  ],
  "acknowledging before storing": [
    "src/edge/thread/core.ts",
    "engine.afterCommit(() => host.send(epoch, frame));",
    "if (frame.type === 'ack') host.send(epoch, frame); else engine.afterCommit(() => host.send(epoch, frame));",
  ],
  "no epoch check": [
    "src/edge/thread/link.ts",
    'if (epoch !== link.epoch || link.phase === "away") return thread.close',
    "if (false) return thread.close",
  ],
  "no drain on abort": ["src/worker/session/driver.ts", "into the history.\n      pi.clearQueue();", ""],
  "a drain that never ends": ["src/edge/thread/core.ts", "letLeave(thread);", ""],
  "no nonce": ["src/edge/outbox/plan.ts", "`${scope}.${post.seq.toString(36)}`", "`${scope}.${post.seq}.${now}`"],
  "no look in the channel": ["src/edge/outbox/plan.ts", "now - attempt.at > NONCE_TRUSTED_MS", "false"],
  "no reading of the session file": [
    "src/worker/session/driver.ts",
    "for (const fact of facts)",
    "for (const fact of [])",
  ],
  "no catching up": ["src/edge/gateway/core.ts", "if (hasNews)", "if (false)"],
  "live messages passing a catch-up": ["src/edge/gateway/relay.ts", "if (this.#owner.isHeld(item))", "if (false)"],
  "no check for a repeated plain message": ["src/edge/thread/plain.ts", "if (thread.heard.get(id))", "if (false)"],
  "no check for a repeated order": ["src/worker/session/driver.ts", "order.requestNumber <= this.#lastOrder", "false"],

  "no check for a repeated interaction": ["src/edge/storage/seen.ts", "if (earlier) return", "if (false) return"],
};

const fault = PLANTED[process.env.PLANTED_FAULT];
if (fault) {
  const [file, right, wrong] = fault;
  registerHooks({
    load(url, context, next) {
      const loaded = next(url, context);
      if (!url.endsWith(file)) return loaded;
      const source = String(loaded.source);
      if (!source.includes(right)) throw new Error(`${file} no longer has the line that this fault replaces.`);
      return { ...loaded, source: source.replace(right, () => wrong) };
    },
  });
}
