/** Keeps the hiding of secrets from changing what a person's answer means. It does no I/O. */
import { type Decision, HIDDEN_COMMAND, type Question } from "../../protocol/dialogs.ts";
import { hideForEditing, redact } from "../secrets/redact.ts";
import type { DriverEvent } from "../session/pi-adapter.ts";

const REFUSED =
  "pi asked for something outside the sandbox, and a part of its request looks like a secret. Nobody could read all of it here, so it was refused.";

export class Questions {
  readonly #decide: (dialog: number, decision: Decision) => void;
  /** By dialog, what puts the secrets back into the text that a person has edited. */
  readonly #restorers = new Map<number, (answer: string) => string>();
  #isSandboxed = false;

  constructor(decide: (dialog: number, decision: Decision) => void) {
    this.#decide = decide;
  }

  /** Returns the event to send in place of this one. */
  onEvent(event: DriverEvent): DriverEvent {
    if (event.kind === "session-info") this.#isSandboxed = event.sessionInfo.sandbox === "on";
    if (event.kind === "closed") this.#restorers.delete(event.dialog);
    if (event.kind !== "asked") return event;
    const { dialog, question } = event;
    if (question.kind === "input") {
      const editable = hideForEditing(question.prefill);
      this.#restorers.set(dialog, (answer) => editable.restore(answer));
      return { ...event, question: { ...question, prefill: editable.shown } };
    }
    const request = requestOutside(question, this.#isSandboxed);
    if (redact(request) === request) return event;
    this.#decide(dialog, { button: "deny", text: HIDDEN_COMMAND });
    return { kind: "warning", cause: REFUSED };
  }

  /** Returns the decision to give to pi. */
  onDecision(dialog: number, decision: Decision): Decision {
    const restore = decision.button === "write" ? this.#restorers.get(dialog) : undefined;
    return restore ? { ...decision, text: restore(decision.text) } : decision;
  }
}

/** What would run, or be opened, with the owner's full rights if the question were allowed. It is empty if nothing would. */
function requestOutside(question: Question, isSandboxed: boolean): string {
  switch (question.kind) {
    case "outside-command":
    case "extension-tool":
      return question.detail;
    case "approval":
      // What is written to a file does not run, and a diff flags it.
      return isSandboxed || ["write", "edit"].includes(question.tool) ? "" : question.detail;
    case "access":
      return question.target;
    default:
      return "";
  }
}
