/** What a thread shows of a move. */
import { ButtonStyle } from "discord-api-types/v10";
import { defineButtons, type MessageBody, normalMessage, quietMessage } from "../../../edge/discord/render/body.ts";
import {
  escapeInvisible,
  escapeText,
  formatMachine,
  formatPath,
  formatPerson,
  inlineCode,
} from "../../../edge/discord/render/format.ts";
import type { LeftBehind } from "../contract.ts";
import { type Failure, type MachineRef, type Move, ORDER_LIMIT_MS, recipientOf, type Transition } from "./decision.ts";

export const buttons = defineButtons({ "cancel-move": ["Cancel", ButtonStyle.Secondary] });

const NAMES_SHOWN = 6;

function nameOf({ name }: Pick<MachineRef, "name">): string {
  return formatMachine(name);
}

/** Why a thread cannot move. */
export const obstacles = {
  notBegun: "This thread has not begun on any machine, so it has nothing to move. Choose one with `/pi project:`.",
  noWorktree:
    "Only a thread with a worktree can move, and this one works in the project's own folder. Start a task with `/pi worktree:True`.",
  terminal: "The thread is open in pi's terminal. Quit that, and use `/move` again.",
  unknownMachine: "No one machine that admits you has that name. Pick one from the list that appears as you type.",
  moving: (target: MachineRef): string => `This thread is already moving to ${nameOf(target)}.`,
  sameMachine: (target: MachineRef): string => `This thread is already on ${nameOf(target)}.`,
  offline: (target: MachineRef): string => `${nameOf(target)} is offline. Start its worker, and use \`/move\` again.`,
  revoked: (source: MachineRef): string =>
    `${nameOf(source)} was revoked, so the thread's files cannot be fetched. Use \`/clear\` to start afresh.`,
  ownersDecision: (source: MachineRef): string =>
    `A decision of the bot's owner waits to be carried out on ${nameOf(source)}. Use \`/move\` when it is done.`,
  elsewhere: (source: MachineRef): string => `The thread is no longer on ${nameOf(source)}.`,
};

function describePhase({ phase, source, target }: Move): string {
  switch (phase.kind) {
    case "checking":
      return "checking both machines";
    case "pausing":
      return "waiting for the current step to end";
    case "packing":
      return `${nameOf(source)} is sending it`;
    case "receiving":
      return `${nameOf(target)} is unpacking it`;
  }
}

export function renderProgress(move: Move): MessageBody {
  const { person, source, target, phase, offlineSince, number } = move;
  const state = offlineSince === null ? describePhase(move) : `${nameOf(move[recipientOf(phase.order)])} is offline`;
  const text = `⏳ ${formatPerson(person)} is moving this thread from ${nameOf(source)} to ${nameOf(target)}: ${state}. Messages wait until then.`;
  return { ...quietMessage(text), buttons: [buttons["cancel-move"](String(number))] };
}

export function renderEnded({ person, target }: Move): MessageBody {
  return quietMessage(`${formatPerson(person)} asked to move this thread to ${nameOf(target)}.`);
}

function listNames(lead: string, { listed, count }: LeftBehind["ignored"]): string[] {
  const shown = listed.slice(0, NAMES_SHOWN).map((name) => inlineCode(escapeInvisible(name), 50));
  const more = count > shown.length ? ` and ${count - shown.length} more` : "";
  return count === 0 ? [] : [`- ${lead}: ${shown.join(", ")}${more}`];
}

function listProcesses({ processes }: LeftBehind): string[] {
  return listNames("Processes, which were stopped", processes);
}

export function renderMoved(
  { source, target }: Move,
  { project, left, received }: Extract<Transition, { kind: "commit" }>,
): MessageBody {
  const { missingBase, hasLeftSandbox } = received;
  const lines = [
    `✓ This thread is now on ${nameOf(target)}, in ${inlineCode(project, 60)}. Its setup runs again.`,
    `Left on ${nameOf(source)}:`,
    ...listNames("Ignored files", left.ignored),
    ...listNames("Files with secrets", left.secrets),
    ...listProcesses(left),
    "- Its logins, variables, sandbox permissions and extension flags",
    left.keptIn !== null && `The files that exist only there are kept in ${formatPath(left.keptIn, 150)}.`,
    "`/undo` reaches back to this move. It takes back earlier messages too, but not their changes to files.",
    hasLeftSandbox && "⚠ The project has no sandbox on this machine.",
    missingBase !== null && `⚠ The repository here has no branch ${inlineCode(missingBase, 60)}. Merge needs it.`,
  ];
  return normalMessage(lines.filter(Boolean).join("\n"));
}

function describeFailure(failure: Failure): string {
  switch (failure.kind) {
    case "cancelled":
      return "The move was cancelled.";
    case "obstacle":
      return failure.reason;
    case "refused":
      return `${nameOf(failure.machine)}: ${escapeText(failure.cause, 1_000)}`;
    case "offline":
      return obstacles.offline(failure.machine);
    case "revoked":
      return `${nameOf(failure.machine)} was revoked.`;
    case "not-admitted":
      return `${nameOf(failure.machine)} does not admit you. Add yourself to its TILLER_MACHINE_USERS.`;
    case "too-slow":
      return `${nameOf(failure.machine)} did not finish in ${ORDER_LIMIT_MS / 60_000} minutes. Check its network, and use \`/move\` again.`;
  }
}

/** `owner` is the name of the machine that has the thread. */
export function renderFailure({ phase }: Move, failure: Failure, owner: string | null): MessageBody {
  const mayHaveStopped = phase.kind === "packing" ? ["Its background processes may have been stopped: see `/ps`."] : [];
  const stopped = phase.kind === "receiving" ? listProcesses(phase.left) : mayHaveStopped;
  const lead = `✕ Not moved: this thread stays on ${formatMachine(owner)}.`;
  return normalMessage([`${lead} ${describeFailure(failure)}`, ...stopped].join("\n"));
}
