/** Says what a thread has started from, and lets the owner trust a fork's code. */
import { ButtonStyle } from "discord-api-types/v10";
import { defineEdgeFeature, messageDeferral } from "../../edge/discord/feature.ts";
import { sendJob } from "../../edge/discord/interactions/send.ts";
import { defineButtons, type MessageBody, quietMessage } from "../../edge/discord/render/body.ts";
import { escapeInvisible, escapeLine, formatLink, inlineCode } from "../../edge/discord/render/format.ts";
import { contract, type Item, jobs, type Outcome, type StartedFrom } from "./contract.ts";

const buttons = defineButtons({ "trust-fork": ["Trust this fork", ButtonStyle.Danger] });

function formatItem({ kind, number, url }: Item): string {
  return formatLink(`${kind === "pull" ? "pull request" : "issue"} #${number}`, url);
}

const NEW_BRANCH = "The thread has its commits, on a new branch.";

const CONSEQUENCES: Readonly<Record<Outcome, (branch: string, item: Item | undefined) => string>> = {
  issue: () => "pi has its text and comments.",
  "closed-issue": () => "It is closed. pi has its text and comments.",
  "ended-pull": () => "It is no longer open, so pi has only its text and comments, and the work is new.",
  "other-place": (_branch, item) =>
    `pi has only its text and comments, because \`base\` or \`worktree\` chose where to work. To check it out, use \`/pi from:${item?.number}\` in the channel.`,
  continued: (branch, item) =>
    item
      ? `The thread works on ${branch}, and Update PR pushes to it. Its checks and new comments are posted here.`
      : "The thread goes on with it, and Push sends its commits there.",
  "main-branch": (branch) => `${branch} is the default or the base branch, so nothing is pushed to it. ${NEW_BRANCH}`,
  "locked-fork": () =>
    `Its fork takes no pushes from maintainers. ${NEW_BRANCH} To push back, have its author allow edits by maintainers, and start again.`,
  "deleted-fork": () =>
    `Its fork was deleted, so nothing can be pushed back. ${NEW_BRANCH} Once it is trusted, Open PR opens a new one.`,
};

export function renderStartedFrom({ item, outcome, branch = "", fork }: StartedFrom): MessageBody {
  const name = inlineCode(escapeInvisible(branch), 100);
  const lines = [
    item
      ? `**Started from** ${formatItem(item)}: ${escapeLine(escapeInvisible(item.title), 200)}`
      : `**Started from** the branch ${name}`,
    `-# ${CONSEQUENCES[outcome](name, item)}`,
  ];
  return fork === undefined ? quietMessage(lines.join("\n")) : renderUntrusted(fork, lines);
}

/** `fork` is "" if its name is not known. */
function renderUntrusted(fork: string, before: readonly string[] = []): MessageBody {
  const notice = `-# **${before.length > 0 ? "Its" : "This thread's"} code is from ${fork ? `the fork ${inlineCode(fork, 140)}` : "a fork"}**, so it runs only in the sandbox, without the project's secrets, env files, caches, grants or signing. pi runs without your extensions and MCP servers, and nothing is pushed to your repository. Only the bot's owner can change that.`;
  return { ...quietMessage([...before, notice].join("\n")), buttons: [buttons["trust-fork"]("")] };
}

export const startFrom = defineEdgeFeature(contract, {
  buttons,
  onButton: {
    "trust-fork": {
      isOwnerOnly: true,
      deferral: messageDeferral,
      run: (interaction, env) => sendJob(interaction, env, "Trust this fork", jobs["trust-fork"], {}),
    },
  },
  jobs: {
    "trust-fork": {
      status: () =>
        "In this thread, the fork's code now gets what the project's own gets. The setup runs again with the next message, and your extensions load when pi next starts",
    },
  },
  events: {
    "started-from"(thread, data) {
      thread.post(renderStartedFrom(data));
      // A thread that a person has created keeps the name that they gave it.
      if (data.item && data.isBareLink && thread.channel.value.openedBy !== null)
        thread.view.channel.rename(`#${data.item.number} ${data.item.title}`);
    },
    "untrusted-code": (thread) => thread.post(renderUntrusted("")),
    "also-quoted"(thread, { items }) {
      const checkOut = items.some(({ kind }) => kind === "pull")
        ? " To check out a pull request, use `/pi from:` in the channel."
        : "";
      thread.post(quietMessage(`-# pi has the text and comments of ${items.map(formatItem).join(", ")}.${checkOut}`));
    },
  },
});
