/** The diffs that people page through. They are files in the home, so that turning a page needs no session process. */
import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import type { Home } from "../../host/home.ts";
import { readStored } from "../../host/workspace-records.ts";
import { fileChangeSchema } from "../../protocol/review.ts";
import { spanSchema } from "../git/snapshots.ts";

const REVIEWS_KEPT = 10;

const fileSchema = v.object({
  change: fileChangeSchema,
  paths: v.pipe(v.array(v.string()), v.readonly()),
  id: v.nullable(v.string()),
  isSubmodule: v.boolean(),
  /** Its hunks, with the secrets hidden. */
  hunks: v.string(),
  isCut: v.boolean(),
});
export type ReviewedFile = v.InferOutput<typeof fileSchema>;

const reviewSchema = v.object({
  /** What Revert file goes back to. */
  source: v.variant("kind", [
    v.object({ kind: v.literal("commit"), commit: v.string() }),
    v.object({ kind: v.literal("turn"), spans: v.array(spanSchema) }),
  ]),
  files: v.array(fileSchema),
});
export type Review = v.InferOutput<typeof reviewSchema>;

export function writeReview(home: Home, threadId: string, id: string, review: Review): void {
  const folder = join(home.reviews, threadId);
  writeFileAtomic(join(folder, `${id}.json`), JSON.stringify(review), false);
  const files = readdirSync(folder).map((name) => join(folder, name));
  for (const old of files.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs).slice(REVIEWS_KEPT)) rmSync(old);
}

export function readReview(home: Home, threadId: string, id: string): Review {
  const review = readStored(join(home.reviews, threadId, `${id}.json`), reviewSchema);
  if (!review) throw new Error("this diff is no longer kept. Use /diff again.");
  return review;
}
