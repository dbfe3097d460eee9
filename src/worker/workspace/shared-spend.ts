/**
 * Adds up what the threads that share one spend cap have spent. The cap is that of their payer. Each of the others keeps
 * its share in a file of its own, so no two processes write the same file.
 */
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import type { Home } from "../../host/home.ts";
import { entriesOf } from "../../host/paths.ts";
import { readRecordIfIntact, readStored, type WorkspaceRecord } from "../../host/workspace-records.ts";

/** `raisedFrom` is the configured cap at the time of the raise, which holds only for as long as that cap does. */
const shareSchema = v.object({ spent: v.number(), raisedCap: v.number(), raisedFrom: v.number() });
type Share = v.InferOutput<typeof shareSchema>;

/** All amounts are in dollars, and a cap of 0 means no cap. */
export interface SpendTotal {
  readonly spent: number;
  /** The cap that `/cap` or the project's settings chose, before anyone raised it. */
  readonly configuredCap: number;
  readonly cap: number;
  readonly isShared: boolean;
}

export class SharedSpend {
  readonly #home: Home;
  readonly #threadId: string;

  constructor(home: Home, threadId: string) {
    this.#home = home;
    this.#threadId = threadId;
  }

  /** `record` is this thread's. If its payer's record is gone, the cap is the one that it was given at its start. */
  total(record: WorkspaceRecord): SpendTotal {
    const { payerId } = record;
    const payer = payerId === undefined ? record : readRecordIfIntact(this.#home, payerId);
    const folder = this.#folderOf(payerId ?? this.#threadId);
    const shares = entriesOf(folder).flatMap(({ name }) => (/^\d+\.json$/.test(name) ? readShare(folder, name) : []));
    const configuredCap = (payer ?? record).cap ?? record.project.spendCap;
    const raises = shares.filter(({ raisedFrom }) => raisedFrom === configuredCap).map(({ raisedCap }) => raisedCap);
    return {
      spent: shares.reduce((sum, { spent }) => sum + spent, payer?.spent ?? 0),
      configuredCap,
      cap: configuredCap > 0 ? Math.max(configuredCap, payer?.raisedCap ?? 0, ...raises) : 0,
      isShared: payerId !== undefined || shares.length > 0,
    };
  }

  /** Does nothing for a thread that is its own payer, whose record the others read. */
  publish({ payerId, spent, raisedCap }: WorkspaceRecord, raisedFrom?: number): void {
    if (payerId === undefined) return;
    const [folder, name] = [this.#folderOf(payerId), `${this.#threadId}.json`];
    const share: Share = { spent, raisedCap, raisedFrom: raisedFrom ?? readShare(folder, name)[0]?.raisedFrom ?? 0 };
    writeFileAtomic(join(folder, name), JSON.stringify(share), false);
  }

  #folderOf(payerId: string): string {
    return join(this.#home.threads, `${payerId}.shares`);
  }
}

/** A damaged file counts as missing, so that it stops no other thread. Its own thread replaces it at its next request. */
function readShare(folder: string, name: string): Share[] {
  try {
    return [readStored(join(folder, name), shareSchema) ?? []].flat();
  } catch {
    return [];
  }
}
