/** What a move needs of a session: that its run ends between two steps, and that pi is told where it now works. */
import { readFileSync, rmSync } from "node:fs";
import { inspect } from "../../../host/paths.ts";
import { createEvent } from "../../../protocol/events.ts";
import { toOneLine } from "../../../protocol/text.ts";
import { defineSessionFeature } from "../../../worker/feature-api/session.ts";
import { oncePer } from "../../../worker/feature-api/state.ts";
import { addNote } from "../../../worker/pi/notes.ts";
import { type ChildTracker, findBackground } from "../../../worker/session/child-tracker.ts";
import { contract, events } from "../contract.ts";
import type { MoveCalls } from "./calls.ts";
import { arrivalNoteFile } from "./progress.ts";

/** `request` does nothing until the process has a session. */
const pauseOf = oncePer((_children: ChildTracker) => ({ request: (): void => {} }));

export const move = defineSessionFeature(contract, {
  onOpen({ session, children, inform }) {
    let isPauseDue = false;
    pauseOf(children).request = () => void (isPauseDue = session.isStreaming);
    session.subscribe((event) => {
      if (event.type === "agent_settled") isPauseDue = false;
      // A turn without a tool call ends the run by itself.
      if (!isPauseDue || event.type !== "turn_end" || event.toolResults.length === 0) return;
      isPauseDue = false;
      if (session.agent.signal?.aborted) return;
      inform(createEvent(events["move-paused"], {}));
      void session.abort();
    });
  },
  beforePrompt: [
    ({ session, workspace }): undefined => {
      const file = arrivalNoteFile(workspace.home, workspace.threadId);
      if (!inspect(file)) return;
      // `workspace.notes` would be lost with the process, which can end before pi has read a message.
      addNote(session, readFileSync(file, "utf8"));
      rmSync(file);
    },
  ],
  calls: ({ children }): MoveCalls => ({
    pauseForMove: async () => pauseOf(children).request(),
    listBackgroundCommands: async () => (await findBackground(children)).map(({ root }) => toOneLine(root.command)),
  }),
});
