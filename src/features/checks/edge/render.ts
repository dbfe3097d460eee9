/** Renders a check: its line under an answer, its receipt's status, and the post about a failure. */
import { ButtonStyle } from "discord-api-types/v10";
import { defineButtons, type MessageBody, normalMessage, quietMessage } from "../../../edge/discord/render/body.ts";
import { codeBlock, formatDuration, inlineCode } from "../../../edge/discord/render/format.ts";
import type { EndingPart } from "../../../edge/discord/render/answer.ts";
import { type CheckResult, FIX_LIMIT } from "../contract.ts";
import type { FixObstacle } from "./decision.ts";

export const buttons = defineButtons({
  "run-check": ["Run check", ButtonStyle.Secondary],
  "fix-check": ["Ask pi to fix it", ButtonStyle.Primary],
  "use-check": ["Use as the check", ButtonStyle.Secondary],
});

type Failure = Extract<CheckResult, { kind: "failed" }>;

const COMMAND_SHOWN = 50;
const LINES_SHOWN = 15;

export function formatCommand(command: string): string {
  return inlineCode(command, COMMAND_SHOWN);
}

export function describeResult(result: CheckResult): string {
  switch (result.kind) {
    case "passed":
      return `Checks passed: ${formatCommand(result.command)}, in ${formatDuration(result.ms)}`;
    case "failed":
      return `✕ Check failed: ${formatCommand(result.command)}`;
    case "unstable":
      return `⚠ Not checked: the files changed each time that ${formatCommand(result.command)} ran. Add what it writes to .gitignore`;
    case "interrupted":
      return "⚠ Not checked yet: pi is working. The check runs when it has finished";
    case "skipped":
      return "⚠ Not checked: this project has no check. The bot's owner can set one with `/project settings`";
  }
}

export function endingPartFor(result: CheckResult): EndingPart | null {
  if (result.kind === "interrupted" || result.kind === "skipped") return null;
  if (result.kind === "unstable") return notChecked(describeResult(result));
  return { line: `${result.kind === "passed" ? "✓ " : ""}${describeResult(result)}` };
}

export function notChecked(line: string): EndingPart {
  return { line, buttons: [buttons["run-check"]("")] };
}

const OBSTACLES: Readonly<Record<FixObstacle, string>> = {
  limit: `pi has tried ${FIX_LIMIT} times to fix it.`,
  stopped: "pi was stopped, so it is not fixing this.",
  "spend-cap": "The thread has reached its spend cap, so pi is not fixing this.",
  "same-files": "pi changed no file to fix it.",
};

function describeFailure({ command, exitCode, output }: Failure): string {
  const how = exitCode === null ? "did not end in time" : `ended with exit code ${exitCode}`;
  const end = output.trim().split("\n").slice(-LINES_SHOWN).join("\n");
  return `**The check failed.** ${formatCommand(command)} ${how}.${end && `\n${codeBlock(end, "", 1_100)}`}`;
}

/** `fix` counts from 1. */
export function renderFixing(failure: Failure, fix: number): MessageBody {
  return quietMessage(`${describeFailure(failure)}\n-# pi is asked to fix it: attempt ${fix} of ${FIX_LIMIT}.`);
}

export function renderUnfixed(failure: Failure, obstacle?: FixObstacle): MessageBody {
  const body = normalMessage(describeFailure(failure) + (obstacle ? `\n-# ${OBSTACLES[obstacle]}` : ""));
  return { ...body, buttons: [buttons["fix-check"](failure.failureId)] };
}
