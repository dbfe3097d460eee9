import type { Ledger } from "../../runtime/ledger.ts";
import type { Outbox } from "../outbox/outbox.ts";
import type { Destination } from "../outbox/post.ts";
import { FeatureRegistry } from "../registry.ts";

/** What the parts of a Thread's view share. */
export interface ViewContext {
  readonly now: number;
  readonly ledger: Ledger;
  readonly outbox: Outbox;
  readonly features: FeatureRegistry;
  /** The Discord thread, as the destination of a post. */
  readonly thread: Extract<Destination, { kind: "channel" }>;
}
