/** Tells the model something between its runs. The thread does not show the note, and it starts no run. */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { NOTE_ENTRY_TYPE } from "../session/recorded-events.ts";

/** During a run, a note would come between a tool call and its result, so it is added when the run has ended. */
export function addNote(session: AgentSession, text: string): void {
  if (!session.isStreaming) {
    session.sessionManager.appendCustomMessageEntry(NOTE_ENTRY_TYPE, text, false);
    return session.refreshContext();
  }
  const unsubscribe = session.subscribe(({ type }) => {
    if (type !== "agent_settled" || session.isStreaming) return;
    unsubscribe();
    addNote(session, text);
  });
}
