/** What a thread has spent on models, and the rules of its spend cap. All amounts are in dollars. */
import type { RecordAccess, WorkspaceRecord } from "../../host/workspace-records.ts";
import type { Ask } from "../session/dialogs.ts";

/** The cap that `/cap` or the project's settings chose, before anyone raised it. */
function configuredCap({ cap, project }: WorkspaceRecord): number {
  return cap ?? project.spendCap;
}

/** Returns 0 if the thread has no cap. */
export function currentCap(record: WorkspaceRecord): number {
  const configured = configuredCap(record);
  return configured > 0 ? Math.max(configured, record.raisedCap) : 0;
}

export function isAtCap(record: WorkspaceRecord): boolean {
  const cap = currentCap(record);
  return cap > 0 && record.spent >= cap;
}

type SpendRecord = RecordAccess<"spent" | "today" | "cap" | "raisedCap">;

export class Spend {
  readonly #record: SpendRecord;
  /** Withdraws the question that a run asks at its cap. */
  #openQuestion: AbortController | null = null;
  /** The thread's total spend at which the current run has used its budget. */
  #budgetLimit = Infinity;

  constructor(record: SpendRecord) {
    this.#record = record;
  }

  get isOverBudget(): boolean {
    return this.#record.read().spent >= this.#budgetLimit;
  }

  /** Call this for every message. One without a budget lifts the limit. */
  setBudget(dollars: number = Infinity): void {
    this.#budgetLimit = this.#record.read().spent + dollars;
  }

  add(dollars: number | undefined): void {
    if (!dollars) return;
    const { spent, today } = this.#record.read();
    const endsAt = new Date().setHours(24, 0, 0, 0);
    const spentToday = today?.endsAt === endsAt ? today.spent : 0;
    this.#record.write({ spent: spent + dollars, today: { spent: spentToday + dollars, endsAt } });
  }

  /** Replaces the project's cap for this thread, and discards any earlier raise. A cap of 0 means no cap. */
  setCap(dollars: number): void {
    this.#record.write({ cap: dollars, raisedCap: 0 });
    this.onCapChanged();
  }

  /** A run that waits at the old cap is judged by the new one. */
  onCapChanged(): void {
    this.#openQuestion?.abort();
  }

  /** Whether another request may go to the model. At the cap, this asks the thread to allow the same amount again. */
  async allowsRequest(ask: Ask, signal: AbortSignal | undefined): Promise<boolean> {
    const record = this.#record.read();
    if (!isAtCap(record)) return true;
    const [spent, more] = [record.spent, configuredCap(record)];
    const capChange = (this.#openQuestion = new AbortController());
    const decision = await ask({ kind: "cap", spent, more }, { signals: [signal, capChange.signal] });
    if (capChange.signal.aborted) return this.allowsRequest(ask, signal);
    if (decision?.button !== "more") return false;
    this.#record.write({ raisedCap: spent + more });
    return true;
  }
}
