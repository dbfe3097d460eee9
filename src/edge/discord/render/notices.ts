/** What the bot says in a thread in its own voice. */
import type { FailureReason } from "../../../protocol/events.ts";
import { splitText } from "../../../protocol/text.ts";
import type { Notice } from "../../conversation/view.ts";
import { type Button, CONTENT_LIMIT, type MessageBody, normalMessage, quietMessage } from "./body.ts";
import { messageButtons } from "./controls.ts";
import { escapeLine, escapeText, formatMachine, formatMoment, inlineCode, pluralize } from "./format.ts";
import { gatewayWarnings } from "./problems.ts";

/** Only an extension's notice can need several messages. */
export function renderNotice(notice: Notice): MessageBody[] {
  return notice.kind === "extension-notice" ? renderExtensionNotice(notice.text) : [renderShortNotice(notice)];
}

const DROP_HINT = "\n-# “Go on without it” leaves out the latest images or text, in case those are the cause.";

export function renderOffer(notice: Notice, id: string): MessageBody[] {
  const buttons = offerButtons(notice, id);
  const hint = buttons.some(({ action }) => action === "drop") ? DROP_HINT : "";
  return renderNotice(notice).map((body) => ({ ...body, content: body.content + hint, buttons }));
}

/** An offer's last line and the end of a pause say what will happen next, which is no longer true once it is closed. */
export function renderClosedOffer(body: MessageBody): MessageBody {
  const content = body.content.replace(/\n-# .*$/, "").replace(/\*\*Paused until .*?\.\*\*/, "**The pause is over.**");
  return { ...body, content, buttons: [] };
}

/** The buttons with which a person goes on from a notice about the end of a run. */
function offerButtons(notice: Notice, target: string): Button[] {
  if (notice.kind === "paused") return [messageButtons["go-on"](target, { label: "Retry now" })];
  const way = notice.kind === "run-failed" ? WAYS_ON[notice.reason] : "continue";
  const goOn = messageButtons["go-on"](target, { label: way === "continue" ? undefined : "Retry" });
  return way === "retry or drop" ? [goOn, messageButtons.drop(target)] : [goOn];
}

const WAYS_ON: Readonly<Record<FailureReason, "continue" | "retry" | "retry or drop">> = {
  empty: "continue",
  "cut-off": "continue",
  unfinished: "continue",
  login: "retry",
  billing: "retry",
  "usage-limit": "retry",
  "rate-limit": "retry",
  network: "retry",
  model: "retry",
  // Some servers answer content that they cannot handle with a 500.
  server: "retry or drop",
  "too-long": "retry or drop",
  refused: "retry or drop",
  unknown: "retry or drop",
};

/** The text was written for pi's terminal, which shows no Markdown. Escaping it can double its length. */
function renderExtensionNotice(text: string): MessageBody[] {
  return splitText(text, CONTENT_LIMIT / 2 - 100)
    .filter((part) => part.trim() !== "")
    .map((part) => quietMessage(`ℹ ${escapeText(part, CONTENT_LIMIT - 2)}`));
}

function renderShortNotice(notice: Exclude<Notice, { kind: "extension-notice" }>): MessageBody {
  switch (notice.kind) {
    case "task-done":
      return normalMessage("pi has finished.");
    case "nothing-to-report":
      return quietMessage("-# Nothing to report.");
    case "run-failed": {
      const title = ["empty", "cut-off", "unfinished"].includes(notice.reason) ? "" : "**The run failed.** ";
      return normalMessage(title + escapeText(notice.cause, 1_500));
    }
    case "paused":
      return normalMessage(
        `**Paused until ${formatMoment(notice.until)}.** ${escapeText(notice.cause, 1_200)}\n-# pi then goes on by itself, and messages wait in order. \`/model\` goes on with another model, and \`/stop\` cancels.`,
      );
    case "run-stopped":
      return quietMessage("-# An extension, the spend cap or a budget has stopped this run.");
    case "rewound":
      return normalMessage(
        `⚠ The edge's data was restored from a backup, and lacks what happened here from ${formatMoment(notice.from)} to ${formatMoment(notice.until)}. pi remembers all of it, and nothing runs twice. Receipts from that time may be out of date, and \`/export\` has any answer that is missing.`,
      );
    case "warning":
      return quietMessage(`-# ⚠ ${escapeLine(notice.cause, 1_000)}`);
    case "run-resumed":
      return normalMessage(
        "pi's process stopped during this run. pi is going on, and is told that its last tool may have half run.",
      );
    case "run-too-old-to-resume":
      return normalMessage("pi's process stopped during this run, over a day ago, so it was not resumed.");
    case "too-many-crashes": {
      const rest =
        notice.waiting > 0 ? ` pi goes on with the ${pluralize(notice.waiting, "message")} that waited.` : "";
      return normalMessage(
        `pi's process stopped ${notice.count} times in a row, so that work is not tried again.${rest}`,
      );
    }
    case "stale-messages":
      return normalMessage(`${pluralize(notice.count, "message")} waited over a day. Press Run on what still applies.`);
    case "changed-after-read":
      return notice.change === "edit"
        ? reply(
            notice.messageId,
            "pi had already read this when the edit reached it, so it has not seen the edit. Send the correction as a new message.",
          )
        : normalMessage("pi had already read the message that was deleted. Tell it to disregard that, or use `/stop`.");
    case "edit-ignored":
      return reply(
        notice.messageId,
        "This message is not waiting for pi, so the edit changes nothing. Send it as a new message.",
      );
    case "content-hidden":
      return reply(notice.messageId, `pi did not get this. ${gatewayWarnings.noContentIntent}`);
    case "empty-message":
      return reply(notice.messageId, "What should pi do? Write it here, or attach a file.");
    case "handoff":
      return quietMessage(
        notice.active
          ? "-# This session is open in pi's terminal. Messages wait until it is closed there."
          : "-# The session is back from the terminal, with all that was said there.",
      );
    case "folder-shared":
      return normalMessage(
        `⚠ <#${notice.otherThreadId}> is working in the same folder, so the two may change each other's files. In a git project with a commit, a new thread started with \`/pi worktree:True\` gets a repository of its own.`,
      );
    case "workspace": {
      const { project, branch, hasWorktree, startedFrom } = notice.sessionInfo;
      const start = startedFrom ? `, from ${inlineCode(startedFrom, 100)}` : "";
      const worktree = hasWorktree ? `, in a worktree on ${inlineCode(branch ?? "", 100)}${start}` : "";
      return quietMessage(
        `-# Working in **${escapeLine(project, 64)}** on ${formatMachine(notice.machine)}${worktree}.`,
      );
    }
    case "machine-revoked": {
      const name = notice.machine === null ? "" : `, ${formatMachine(notice.machine)},`;
      return normalMessage(`This thread's machine${name} was revoked. Use \`/clear\` to start afresh on another.`);
    }
  }
}

function reply(replyTo: string | undefined, content: string): MessageBody {
  return { ...normalMessage(content), replyTo };
}
