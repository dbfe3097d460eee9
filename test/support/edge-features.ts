// The edge's features, for tests that render or decide without a running edge.
import { FeatureRegistry } from "../../src/edge/discord/registry.ts";
import { featureHooks } from "../../src/edge/discord/views/thread.ts";
import * as featureList from "../../src/features/edge.ts";

export const edgeFeatures = new FeatureRegistry(featureList);

/** Only the hooks that need no Thread work. */
export const threadHooks = featureHooks(edgeFeatures, () => null, null);

/** The message as a receipt's renderer takes it. */
export const withDetails = (message) => ({ ...message, details: edgeFeatures.receiptDetailsOf(message) });

/** The last line of a job's receipt, and the posts that show its result. */
export function renderJob(kind, unparsed) {
  const { renderer, result } = edgeFeatures.parseResult({ kind }, unparsed);
  return { status: renderer.status(result), posts: [renderer.post?.(result, edgeFeatures) ?? []].flat() };
}
