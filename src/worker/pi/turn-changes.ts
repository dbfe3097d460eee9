/** Connects a session to its workspace's change tracker, and tells the thread what each turn has changed. */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import type { InfoEvent } from "../../protocol/events.ts";
import { listChangedFiles, totalsOf, withLargeFiles } from "../git/compare.ts";
import type { ChangeTracker, TrackedSession } from "../session/change-tracker.ts";
import { changesOfTurn } from "../undo/turn-trees.ts";
import { findTurn, isUserMessage, spansOf } from "../undo/turns.ts";

export function trackedSession(
  { sessionManager }: AgentSession,
  changes: ChangeTracker,
  inform: (event: InfoEvent) => void,
  onWarning: (cause: string) => void,
): TrackedSession {
  return {
    onWarning,
    lastMessageId: () => sessionManager.getBranch().findLast(isUserMessage)?.id ?? "",
    async onChanged(): Promise<void> {
      const { repository, turns } = changes;
      // A queued message may have begun the next turn by now.
      const branch = sessionManager.getBranch();
      const end = branch.findIndex(({ id }) => id === turns.segments.findLast(({ after }) => after)?.entryId);
      const entries = findTurn(branch.slice(0, end + 1));
      const turn = entries[0]?.id;
      if (!repository || !turn) return;
      const { from, to, large } = await changesOfTurn(repository, spansOf(turns.segments, entries));
      const files = withLargeFiles(await listChangedFiles((args) => repository.git(args), from, to), large);
      if (files.length > 0) inform({ kind: "changes", turn, ...totalsOf(files) });
    },
  };
}
