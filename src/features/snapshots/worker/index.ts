/** Takes snapshots of the thread's folder around what pi writes. Undo, review, landing and history are built on them. */
import { NO_CONTRACT } from "../../../protocol/contract.ts";
import { defineSessionFeature, type OpenSession } from "../../../worker/feature-api/session.ts";
import { SPAWN_DELAY_MS } from "../../../worker/git/shared-calls.ts";
import { changesOf, ChangeTracker } from "./change-tracker.ts";
import { isUserMessage } from "./turn-log.ts";

export const snapshots = defineSessionFeature(NO_CONTRACT, {
  onOpen(open) {
    const changes = trackSession(open);
    open.session.subscribe((event) => {
      if (event.type === "message_end" && event.message.role === "user") changes.onMessageRead();
    });
    setTimeout(() => void changes.prepare(), SPAWN_DELAY_MS);
  },
  beforeWrite: ({ workspace }, file) => changesOf(workspace).start(file),
  afterWrites: ({ workspace }) => changesOf(workspace).stop(),
});

export function trackSession({ session, workspace, warnOnce }: OpenSession): ChangeTracker {
  const changes = changesOf(workspace);
  changes.session = {
    onWarning: warnOnce,
    lastMessageId: () => session.sessionManager.getBranch().findLast(isUserMessage)?.id ?? "",
  };
  return changes;
}
