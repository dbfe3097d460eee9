/** What the bot says in a thread in its own voice. */
import type { Notice } from "../../conversation/view.ts";
import { splitText } from "../../../protocol/text.ts";
import { CONTENT_LIMIT, type MessageBody, normalMessage, quietMessage } from "./body.ts";
import { escapeLine, escapeText, formatDuration, formatMachine, inlineCode, pluralize } from "./format.ts";
import { gatewayWarnings } from "./warnings.ts";

/** Only an extension's notice can need several messages. */
export function renderNotice(notice: Notice): MessageBody[] {
  return notice.kind === "extension-notice" ? renderExtensionNotice(notice.text) : [renderShortNotice(notice)];
}

/** The text was written for pi's terminal, which shows no Markdown. Escaping it can double its length. */
function renderExtensionNotice(text: string): MessageBody[] {
  return splitText(text, CONTENT_LIMIT / 2 - 100)
    .filter((part) => part.trim() !== "")
    .map((part) => quietMessage(`ℹ ${escapeText(part, CONTENT_LIMIT - 2)}`));
}

function renderShortNotice(notice: Exclude<Notice, { kind: "extension-notice" }>): MessageBody {
  switch (notice.kind) {
    case "task-done":
      return normalMessage(`Done in ${formatDuration(notice.elapsedMs)}.`);
    case "run-failed":
      return normalMessage(`**The run failed.** ${escapeText(notice.cause, 1_500)}\n-# Send a message to try again.`);
    case "warning":
      return quietMessage(`-# ⚠ ${escapeLine(notice.cause, 1_000)}`);
    case "run-resumed":
      return normalMessage(
        "pi's process stopped during this run. pi is going on, and is told that its last tool may have half run.",
      );
    case "run-too-old-to-resume":
      return normalMessage("pi's process stopped during this run, over a day ago. Send a message if pi should go on.");
    case "too-many-crashes":
      return normalMessage(
        `pi's process stopped ${notice.count} times during this run, so it is not woken again. Send a message to go on.`,
      );
    case "stale-messages":
      return normalMessage(`${pluralize(notice.count, "message")} waited over a day. Press Run on what still applies.`);
    case "changed-after-read":
      return notice.change === "edit"
        ? reply(
            notice.messageId,
            "pi had already read this, so it has not seen the edit. Send the correction as a new message.",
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
        `⚠ <#${notice.otherThreadId}> is working in the same folder, so the two may change each other's files. Start a task with \`/pi worktree:True\` to give it its own.`,
      );
    case "workspace": {
      const { project, branch, hasWorktree } = notice.sessionInfo;
      const worktree = hasWorktree ? `, in a worktree on ${inlineCode(branch ?? "", 100)}` : "";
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
