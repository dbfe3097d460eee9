/** A thread's previews run in its session process, which can reach into the sandbox and ends with the thread's processes. */
import { createEvent } from "../../../protocol/events.ts";
import { defineSessionFeature } from "../../../worker/feature-api/session.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import type { ChildTracker } from "../../../worker/session/child-tracker.ts";
import { contract, events } from "../contract.ts";
import { ServerWatch } from "./announcements.ts";
import type { SessionCalls } from "./calls.ts";
import { Previews } from "./previews.ts";

const watchOf = oncePer((children: ChildTracker) => new ServerWatch(children));

export const preview = defineSessionFeature(contract, {
  onOpen({ session, children, inform }) {
    const watch = watchOf(children);
    watch.announce = (servers) => inform(createEvent(events["servers-started"], { servers }));
    session.subscribe((event) => {
      if (event.type === "tool_execution_end" && event.toolName === "bash") watch.scanSoon();
    });
  },
  afterWrites: async ({ children }) => watchOf(children).scanSoon(),
  calls(context): SessionCalls {
    const previews = new Previews(context, () => context.currentWorkspace()?.sandbox ?? null);
    return {
      openPreview: (request) => previews.openPreview(request),
      endPreview: (previewId) => previews.endPreview(previewId),
    };
  },
});
