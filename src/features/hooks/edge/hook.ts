/** A hook is a trigger that runs for each delivery of a webhook. This is what is stored of one, and how it is shown. */
import * as v from "valibot";
import { type MessageBody, privateMessage } from "../../../edge/discord/render/body.ts";
import { blockQuote, inlineCode } from "../../../edge/discord/render/format.ts";
import { describePlaceAndBudget, type Trigger, triggerButtons, triggerSchema } from "../../triggers/edge/api.ts";

export const hookSchema = v.object({
  ...triggerSchema.entries,
  kind: v.literal("hook"),
  /** The last part of its URL. */
  hookId: v.string(),
  secret: v.string(),
  filter: v.array(v.string()),
  /** The owner has agreed that it may run with neither a sandbox nor approvals. */
  isRiskAccepted: v.boolean(),
  /** The ids of the stored deliveries that have yet to run, oldest first. */
  queue: v.array(v.string()),
});
export type Hook = v.InferOutput<typeof hookSchema>;

export function isHook(trigger: Trigger | undefined): trigger is Hook {
  return trigger?.kind === "hook";
}

/** A secret that the edge made, in the form that Standard Webhooks gives to a key. Any other is returned as it is. */
export function signingTokenOf(secret: string): string {
  if (!/^(?:[\da-f]{2})+$/.test(secret)) return secret;
  return `whsec_${btoa(secret.replace(/../g, (byte) => String.fromCharCode(parseInt(byte, 16))))}`;
}

export function formatHookName(id: number): string {
  return `🪝 **Hook ${id}**`;
}

export function describeFilter({ filter }: Hook): string {
  return filter.length > 0 ? `on ${inlineCode(filter.join(", "), 80)}` : "on any event";
}

/** It contains the secret, so it must only be shown privately. */
export function renderHook(hook: Hook, edgeAddress: string): MessageBody {
  const title = `${formatHookName(hook.id)}: ${describeFilter(hook)}\n${blockQuote(hook.prompt, 500)}`;
  if (hook.state === "proposed") {
    const risk =
      "⚠ This project has **neither a sandbox nor approvals**. Anyone who can put text into an event, such as an issue's title, could talk pi into running commands on the machine. The sandbox is on by default, so remove the setting that turns it off (`TILLER_SANDBOX` or the project's `sandbox`), turn on `TILLER_APPROVALS`, or confirm that you accept this.";
    return {
      ...privateMessage(`${title}\n${risk}`),
      buttons: [
        triggerButtons["trigger-confirm"](hook.key, { label: "Accept the risk" }),
        triggerButtons["trigger-remove"](hook.key),
      ],
    };
  }
  const isLoopback = edgeAddress.startsWith("http:");
  const lines = [
    title,
    `URL: \`${edgeAddress}/hooks/${hook.hookId}\``,
    `Secret: \`${hook.secret}\``,
    `Signing token: \`${signingTokenOf(hook.secret)}\``,
    "Give the URL and the secret to GitHub, GitLab or Gitea as a webhook, or send the header `Authorization: Bearer SECRET`. The signing token is the same secret, for a sender that uses Standard Webhooks. If the sender makes its own, enter that with `/hook secret`. Copy the secret now: it is not shown again.",
    isLoopback &&
      "⚠ This edge listens on loopback, so only its own machine can reach that URL. For others, run `tiller deploy` and add the hook again, or point a tunnel at that port and use the tunnel's address.",
    `-# ${describePlaceAndBudget(hook)}`,
  ];
  return privateMessage(lines.filter(Boolean).join("\n"));
}
