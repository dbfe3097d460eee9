/** What a thread has spent on models, and the rules of its spend cap. All amounts are in dollars. */
import type { RecordAccess } from "../../host/workspace-records.ts";
import type { Ask } from "../session/dialogs.ts";
import type { SharedSpend, SpendTotal } from "./shared-spend.ts";

/** A run that waits at its cap looks this often whether someone has raised it in a thread that shares it. */
const SHARED_CAP_POLL_MS = 1_000;

type SpendRecord = RecordAccess<"spent" | "today" | "cap" | "raisedCap">;

export class Spend {
  readonly #record: SpendRecord;
  readonly #shared: SharedSpend;
  /** Withdraws the question that a run asks at its cap. */
  #openQuestion: AbortController | null = null;
  #budgetLimit = Infinity;

  constructor(record: SpendRecord, shared: SharedSpend) {
    this.#record = record;
    this.#shared = shared;
  }

  /** It covers all threads that share the cap. */
  get total(): SpendTotal {
    return this.#shared.total(this.#record.read());
  }

  get isAtCap(): boolean {
    const { spent, cap } = this.total;
    return cap > 0 && spent >= cap;
  }

  /** The total spend at which the current run has used its budget. It is Infinity if the run has none. */
  get budgetLimit(): number {
    return this.#budgetLimit;
  }

  get isOverBudget(): boolean {
    return this.#budgetLimit < Infinity && this.total.spent >= this.#budgetLimit;
  }

  /** Call this for every message. One without a budget lifts the limit. */
  setBudget(dollars: number | undefined): void {
    const { budgetLimit = Infinity } = this.#record.read();
    this.#budgetLimit = dollars === undefined ? Infinity : Math.min(this.total.spent + dollars, budgetLimit);
  }

  /** The limit holds until the next message. */
  lowerBudgetLimit(total: number): void {
    this.#budgetLimit = Math.min(this.#budgetLimit, total);
  }

  add(dollars: number | undefined): void {
    if (!dollars) return;
    const { spent, today } = this.#record.read();
    const endsAt = new Date().setHours(24, 0, 0, 0);
    const spentToday = today?.endsAt === endsAt ? today.spent : 0;
    this.#record.write({ spent: spent + dollars, today: { spent: spentToday + dollars, endsAt } });
    this.#shared.publishSpent(this.#record.read());
  }

  /** Replaces the project's cap for this thread, and discards any earlier raise. A cap of 0 means no cap. */
  setCap(dollars: number): void {
    this.#record.write({ cap: dollars, raisedCap: 0 });
    this.#shared.discardRaise();
    this.onCapChanged();
  }

  /** A run that waits at the old cap is judged by the new one. */
  onCapChanged(): void {
    this.#openQuestion?.abort();
  }

  /** Whether another request may go to the model. At the cap, this asks the thread to allow the same amount again. */
  async allowsRequest(ask: Ask, signal: AbortSignal | undefined): Promise<boolean> {
    if (!this.isAtCap) return true;
    const { spent, configuredCap: more, isShared } = this.total;
    const capChange = (this.#openQuestion = new AbortController());
    const poll = setInterval(() => this.isAtCap || capChange.abort(), SHARED_CAP_POLL_MS);
    const question = { kind: "cap", spent, more, ...(isShared && { isShared }) } as const;
    const decision = await ask(question, { signals: [signal, capChange.signal] }).finally(() => clearInterval(poll));
    if (capChange.signal.aborted) return this.allowsRequest(ask, signal);
    if (decision?.button !== "more") return false;
    this.#record.write({ raisedCap: spent + more });
    this.#shared.publishRaise(this.#record.read());
    return true;
  }
}
