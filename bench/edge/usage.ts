/** What Cloudflare would count, for one class of object or for the Worker in front of them. */
export interface Usage {
  /** Fetches, calls, alarms and socket events, each counted whole. */
  requests: number;
  /** Those of the requests that were previews, whose number depends on the clock. */
  previews: number;
  /** Those of the requests that were alarms, whose number depends on the clock too. */
  alarms: number;
  /** SQLite's own count, and one for each setting or clearing of an alarm. */
  rowsWritten: number;
  rowsRead: number;
  /** While a handler ran or a call was out. */
  awakeMs: number;
}

type UsageByClass = Record<"Worker" | "Thread" | "Hub" | "Gateway", Usage>;

export interface Reading {
  readonly usages: UsageByClass;
  /** How many objects have an alarm set or a call out. */
  readonly activeObjects: number;
}
