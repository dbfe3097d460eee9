/** What tiller saw of the thread's last check, and whether that still applies to the files as they are now. */
import * as v from "valibot";
import { oncePer } from "../../../worker/feature-api/state.ts";
import type { ThreadPlace } from "../../../worker/git/thread-repository.ts";
import { RecordPart } from "../../../worker/workspace/record.ts";
import type { Workspace } from "../../../worker/workspace/workspace.ts";
import { contentFingerprintOf, type WorkState } from "../../review/worker/api.ts";

const lastCheckSchema = v.object({
  command: v.string(),
  /** The fingerprint of the files that it ran on. It is null where git cannot give one. */
  files: v.nullable(v.string()),
  hasPassed: v.boolean(),
  startedAt: v.number(),
});
export type LastCheck = v.InferOutput<typeof lastCheckSchema>;

const part = new RecordPart({ lastCheck: v.optional(lastCheckSchema) });
const writerOf = oncePer((workspace: Workspace) => workspace.claim(part));

export function readLastCheck({ record }: ThreadPlace): LastCheck | undefined {
  return part.read(record).lastCheck;
}

export function writeLastCheck(workspace: Workspace, lastCheck: LastCheck | undefined): void {
  writerOf(workspace)({ lastCheck });
}

/** `outdated` means that it has last passed on other files, and `unchecked` that nothing is known of these. */
export type CheckStatus =
  | { readonly kind: "none" }
  | { readonly kind: "passed" | "failed" | "outdated" | "unchecked"; readonly command: string };

/** It is `passed` only if the project's present check has passed on exactly the working files of `state`. */
export function describeCheck(place: ThreadPlace, state: WorkState): CheckStatus {
  const [command, last] = [place.record.project.check, readLastCheck(place)];
  if (!command) return { kind: "none" };
  if (last?.command !== command) return { kind: "unchecked", command };
  if (last.files === contentFingerprintOf(state)) return { kind: last.hasPassed ? "passed" : "failed", command };
  return { kind: last.hasPassed ? "outdated" : "unchecked", command };
}

const WARNINGS = {
  none: null,
  passed: null,
  failed: "The check failed on these files",
  outdated: "The files have changed since the check passed",
  unchecked: "The check has not run on these files",
} as const;

/** The sentence, with no full stop, that a person should read before the files are landed. */
export function warnOfCheck({ kind }: CheckStatus): string | null {
  return WARNINGS[kind];
}
