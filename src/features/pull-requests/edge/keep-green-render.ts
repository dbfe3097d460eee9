/** What Keep it green says to people and to pi. */
import type { MessageContent } from "../../../edge/conversation/message.ts";
import { type MessageBody, normalMessage, quietMessage } from "../../../edge/discord/render/body.ts";
import {
  codeBlock,
  escapeInvisible,
  escapeLine,
  formatDollars,
  formatFiles,
  formatLink,
  pluralize,
} from "../../../edge/discord/render/format.ts";
import type { DataOf } from "../../../protocol/contract.ts";
import { reviewButtons } from "../../review/edge/api.ts";
import type { Broken, FixPush, questions } from "../contract.ts";
import { ATTEMPT_LIMIT, BUDGET, type Ending, type KeepGreen } from "./keep-green-decision.ts";
import { buttons } from "./render.ts";

export function renderTurnedOn({ id, number }: KeepGreen): MessageBody {
  const lines = [
    `**Keep it green is on** for pull request #${number}`,
    `pi fixes failed checks and conflicts, and its fixes are pushed without review: ${ATTEMPT_LIMIT} times at most, for up to ${formatDollars(BUDGET)} in all.`,
    "-# It never merges, acts on no comment, and asks before it pushes a change to the CI's configuration. Stop ends it.",
  ];
  return { ...normalMessage(lines.join("\n")), buttons: [buttons["green-off"](id)] };
}

/** What pi is asked. Only the names and logs of checks are quoted, and never a comment. */
export function requestFor({ base, failures }: Broken): Pick<MessageContent, "text" | "quote"> {
  const tasks = [
    base &&
      `The pull request conflicts with its base. Run \`git merge ${base.commit.slice(0, 12)}\`, which is ${base.name} as it is now, and resolve the conflicts so that the intent of both sides is kept.`,
    failures.length > 0 && `Fix the failed ${failures.length === 1 ? "check" : "checks"} of the pull request.`,
  ];
  const text = tasks.filter(Boolean).join(" ");
  if (failures.length === 0) return { text };
  const logs = failures.map(({ name, text: log }) => `Check ${JSON.stringify(name)}:\n${log}`).join("\n\n");
  return { text, quote: { kind: "forge", author: failures.map(({ name }) => name).join(", "), text: logs } };
}

export const NOTE_FOR_PI =
  "Nobody is watching, and your fix is pushed without review, so change only what the fix needs. Do not weaken, skip or " +
  "delete a test or a check to make it pass. Commit the fix, but do not push, rebase or amend. If the failure has nothing " +
  "to do with this branch, change nothing and say so.";

export function renderPushed(
  { url, start, head, files }: Extract<FixPush, { kind: "pushed" }>,
  state: KeepGreen | null,
): MessageBody {
  const link = formatLink(`${pluralize(files, "file")} changed`, `${url}/files/${start}..${head}`);
  const used = state
    ? `\n-# Attempt ${state.attempts} of ${ATTEMPT_LIMIT} · ${formatDollars(state.spent)} of ${formatDollars(BUDGET)} spent`
    : "";
  return {
    ...quietMessage(`**Keep it green pushed pi's fix** · ${link}${used}`),
    buttons: state ? [buttons["green-off"](state.id)] : [],
  };
}

const SKIPS = {
  "unpushed-work":
    "did not ask for a fix, because this thread has work that the pull request lacks, which would be pushed with it",
  "other-work": "did not push pi's fix, because other work was done in this thread meanwhile",
} as const;

export function renderSkipped(why: keyof typeof SKIPS, { id }: KeepGreen): MessageBody {
  return {
    ...normalMessage(
      `**Keep it green** ${SKIPS[why]}. Review the changes, and press Update PR.\n-# It stays on for the next failure.`,
    ),
    buttons: [reviewButtons.diff(""), buttons["green-off"](id)],
  };
}

const ENDINGS: Readonly<Record<Exclude<Ending["why"], "failed">, string>> = {
  "turned-off": "it was turned off",
  stopped: "the work was stopped",
  merged: "the pull request is merged",
  closed: "the pull request is closed",
  "not-open": "this thread's branch no longer has that open pull request",
  outsider:
    "the pull request's code is from someone who is not a collaborator, and its logs could tell pi anything. Use Fix it, and review each fix",
  attempts: `the pull request is still broken after ${ATTEMPT_LIMIT} attempts`,
  budget: `it has spent its ${formatDollars(BUDGET)}`,
  unchanged: "pi changed nothing. Its answer says why",
  rewritten: "pi rewrote the branch's history, which only a person can push",
  check: "the project's check has not passed on pi's fix",
  hooks: "git's hooks changed pi's fix after the project's check had passed on it",
  ci: "nobody agreed to the change of the CI's configuration",
  rejected: "someone else has pushed to the branch meanwhile",
};

export function renderEnded(ending: Ending, { step }: KeepGreen, hasUnpushedFix: boolean): MessageBody {
  const cause = ending.why === "failed" ? escapeLine(ending.cause, 600) : `${ENDINGS[ending.why]}.`;
  const isPushUnderWay = step.kind === "pushing" && ["turned-off", "stopped"].includes(ending.why) && !hasUnpushedFix;
  const note = isPushUnderWay
    ? "\n-# A push was under way, and may still reach the pull request."
    : hasUnpushedFix
      ? "\n-# What pi has changed stays in this thread, for you to review."
      : "";
  return {
    ...normalMessage(`**Keep it green has ended:** ${cause}${note}`),
    buttons: note === "" ? [] : [reviewButtons.diff("")],
  };
}

export function describeCiChange({ files, fileCount, patch, isCut }: DataOf<(typeof questions)["ci-change"]>): string {
  return [
    `**Push pi's change to the CI's own configuration?** It decides which checks run, and with which of the repository's secrets.`,
    formatFiles(files.slice(0, 5), fileCount),
    codeBlock(patch.split("\n").map(escapeInvisible).join("\n"), "diff", 1_100),
    ...(isCut ? ["-# This is only a part. To read all of it, press Cancel and use `/diff`."] : []),
  ].join("\n");
}
