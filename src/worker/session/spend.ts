/** What a thread has spent on models, and the rules of its spend cap. All amounts are in dollars. */
import type { WorkspaceRecord } from "../../host/workspace-records.ts";
import type { Ask } from "./ask.ts";
import type { Workspace } from "./workspace.ts";

/** Withdraws the question that a run asks at its cap. */
const openQuestions = new WeakMap<Workspace, AbortController>();

/** The thread's total spend at which the current run has used its budget. */
const budgetLimits = new WeakMap<Workspace, number>();

/** Call this for every message. One without a budget lifts the limit. */
export function setBudget(workspace: Workspace, dollars: number = Infinity): void {
  budgetLimits.set(workspace, workspace.record.spent + dollars);
}

export function isOverBudget(workspace: Workspace): boolean {
  return workspace.record.spent >= (budgetLimits.get(workspace) ?? Infinity);
}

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

export function recordSpend(workspace: Workspace, dollars: number | undefined): void {
  if (!dollars) return;
  const { spent, today } = workspace.record;
  const endsAt = new Date().setHours(24, 0, 0, 0);
  const spentToday = today?.endsAt === endsAt ? today.spent : 0;
  workspace.update({ spent: spent + dollars, today: { spent: spentToday + dollars, endsAt } });
}

/** Replaces the project's cap for this thread, and discards any earlier raise. A cap of 0 means no cap. */
export function setCap(workspace: Workspace, dollars: number): void {
  workspace.update({ cap: dollars, raisedCap: 0 });
  openQuestions.get(workspace)?.abort();
}

/** Whether another request may go to the model. At the cap, this asks the thread to allow the same amount again. */
export async function maySpend(workspace: Workspace, ask: Ask, signal: AbortSignal | undefined): Promise<boolean> {
  const { record } = workspace;
  if (!isAtCap(record)) return true;
  const [spent, more] = [record.spent, configuredCap(record)];
  const capChange = new AbortController();
  openQuestions.set(workspace, capChange);
  const decision = await ask({ kind: "cap", spent, more }, { signals: [signal, capChange.signal] });
  if (capChange.signal.aborted) return maySpend(workspace, ask, signal);
  if (decision?.button !== "more") return false;
  workspace.update({ raisedCap: spent + more });
  return true;
}
