/** What a feature needs to add a kind of trigger. `kind.ts` says what it has to provide. */
export { budgetCharges } from "./budgets.ts";
export {
  actionCommand,
  addTrigger,
  autocompleteTriggers,
  manageTrigger,
  refuseTrigger,
  triggerOptions,
  withChosenTrigger,
} from "./commands.ts";
export { type NewTrigger, NOT_FOUND, Triggers } from "./hub.ts";
export { type TriggerKind, triggerKinds, type TriggerRules } from "./kind.ts";
export { describeNotRun, describePlaceAndBudget, triggerButtons } from "./render.ts";
export { type Obstacle, OBSTACLES } from "./runs.ts";
export {
  DAY_MS,
  dayOf,
  DEFAULT_BUDGET,
  type Trigger,
  type TriggerChange,
  type TriggerResult,
  TRIGGERS_LIMIT,
  triggerSchema,
  withEntry,
} from "./trigger.ts";
