/** A thread's previews run in its session process, which can reach into the sandbox and ends with the thread's processes. */
import { createEvent } from "../../../protocol/events.ts";
import { defineSessionFeature, type OpenSession } from "../../../worker/feature-api/session.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import type { ChildTracker } from "../../../worker/session/child-tracker.ts";
import { contract, events } from "../contract.ts";
import { ServerWatch } from "./announcements.ts";
import type { SessionCalls } from "./calls.ts";
import { Previews } from "./previews.ts";

/** A process can open a second session for its thread, which takes over from the first. */
const stateOf = oncePer((_children: ChildTracker): { open?: OpenSession; watch?: ServerWatch } => ({}));

function scanSoon(open: OpenSession): void {
  const { children } = open;
  const state = Object.assign(stateOf(children), { open });
  state.watch ??= new ServerWatch({ children, sandbox: () => state.open.workspace.sandbox }, (servers) =>
    state.open.inform(createEvent(events["servers-started"], { servers })),
  );
  state.watch.scanSoon();
}

export const preview = defineSessionFeature(contract, {
  onOpen(open) {
    open.session.subscribe((event) => {
      if (event.type === "tool_execution_end" && event.toolName === "bash") scanSoon(open);
    });
  },
  afterWrites: async (open) => scanSoon(open),
  calls(context): SessionCalls {
    const { children, currentWorkspace } = context;
    const previews = new Previews(context, { children, sandbox: () => currentWorkspace()?.sandbox ?? null });
    return {
      openPreview: (request) => previews.openPreview(request),
      endPreview: (previewId) => previews.endPreview(previewId),
    };
  },
});
