/** What other features use of the snapshots. The supervisor loads this to remove a worktree, so none of it may load pi. */
export { changesOf, type EditedFolder } from "./change-tracker.ts";
export { foldersOf, type Modes, writeModes } from "./file-state.ts";
export { differingKeys, fullNameOf, type GitState, hasObjectsFor, isSamePosition, writeGitState } from "./git-state.ts";
export { combineOwnChanges, importVersion, listOwnChanges, type OwnChanges } from "./own-changes.ts";
export { isOwnChange, ownershipForFork, ownershipOf } from "./ownership.ts";
export {
  applyChange,
  type Change,
  type FileUpdate,
  type FileVersion,
  type FolderState,
  inScratchFolder,
  listUpdates,
  listVersions,
  mergeVersions,
  SnapshotRepository,
  writeChange,
} from "./repository.ts";
export { type Pull, type Snapshot, SNAPSHOT_FILE_LIMIT, type Span, spanSchema, takeSnapshot } from "./snapshots.ts";
export {
  findTurn,
  isUserMessage,
  keptSegments,
  lacksSnapshots,
  type Note,
  type Outcome,
  type RecordedSpan,
  removeTurnLog,
  type Restoration,
  type Segment,
  spansOf,
  TurnLog,
} from "./turn-log.ts";
export { findLosses } from "./uncovered.ts";
