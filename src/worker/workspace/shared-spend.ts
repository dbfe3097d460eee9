/**
 * Adds up what the threads that share one spend cap have spent. The cap is that of their payer. Each of the others keeps
 * its share in a file of its own, so that no process overwrites what another has spent.
 */
import { rmSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { writeFileAtomic } from "../../host/atomic-file.ts";
import type { Home } from "../../host/home.ts";
import { entriesOf } from "../../host/paths.ts";
import { readRecordIfIntact, readStored, type WorkspaceRecord } from "../../host/workspace-records.ts";

/** The name of the file with the amount to which a thread other than the payer has raised the cap. */
const RAISED_CAP = "raised-cap";

const amountSchema = v.object({ dollars: v.number() });

/** `shares` has what each thread other than the payer has spent, by its id. */
export const sharesSchema = v.object({
  shares: v.record(v.pipe(v.string(), v.digits()), v.number()),
  raisedCap: v.number(),
});
type Shares = v.InferOutput<typeof sharesSchema>;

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
    const { shares, raisedCap } = readShares(this.#home, payerId ?? this.#threadId);
    const configuredCap = (payer ?? record).cap ?? record.project.spendCap;
    return {
      spent: Object.values(shares).reduce((sum, spent) => sum + spent, payer?.spent ?? 0),
      configuredCap,
      cap: configuredCap > 0 ? Math.max(configuredCap, payer?.raisedCap ?? 0, raisedCap) : 0,
      isShared: payerId !== undefined || Object.keys(shares).length > 0,
    };
  }

  /** This and `publishRaise` do nothing for a thread that is its own payer, whose record the others read. */
  publishSpent({ payerId, spent }: WorkspaceRecord): void {
    if (payerId !== undefined) writeAmount(this.#home, payerId, this.#threadId, spent);
  }

  publishRaise({ payerId, raisedCap }: WorkspaceRecord): void {
    if (payerId !== undefined) writeAmount(this.#home, payerId, RAISED_CAP, raisedCap);
  }

  /** Takes back what the other threads have added to this thread's cap. */
  discardRaise(): void {
    writeAmount(this.#home, this.#threadId, RAISED_CAP, 0);
  }
}

export function readShares(home: Home, payerId: string): Shares {
  const ids = entriesOf(folderOf(home, payerId)).flatMap(({ name }) => /^(\d+)\.json$/.exec(name)?.[1] ?? []);
  return {
    shares: Object.fromEntries(ids.map((id) => [id, readAmount(home, payerId, id)])),
    raisedCap: readAmount(home, payerId, RAISED_CAP),
  };
}

/** Stores another machine's shares. A thread that is on this machine may have spent more than that one knows. */
export function importShares(home: Home, payerId: string, { shares, raisedCap }: Shares): void {
  for (const [id, spent] of Object.entries(shares))
    if (spent > readAmount(home, payerId, id)) writeAmount(home, payerId, id, spent);
  writeAmount(home, payerId, RAISED_CAP, raisedCap);
}

function folderOf(home: Home, payerId: string): string {
  return join(home.threads, `${payerId}.shares`);
}

/** A damaged file counts as 0, so that it stops no other thread. Its own thread replaces it at its next request. */
function readAmount(home: Home, payerId: string, name: string): number {
  try {
    return readStored(join(folderOf(home, payerId), `${name}.json`), amountSchema)?.dollars ?? 0;
  } catch {
    return 0;
  }
}

/** An amount of 0 has no file. */
function writeAmount(home: Home, payerId: string, name: string, dollars: number): void {
  const file = join(folderOf(home, payerId), `${name}.json`);
  if (dollars === 0) rmSync(file, { force: true });
  else writeFileAtomic(file, JSON.stringify({ dollars }), false);
}
