/** What the buttons under a diff have in common. Each carries the fingerprint of that diff, and passes it on to its job. */
import { ButtonStyle } from "discord-api-types/v10";
import * as v from "valibot";
import { RecordPart } from "../../../edge/conversation/state/record.ts";
import type { FeatureThread, InteractionHandler, JobRenderer } from "../../../edge/discord/feature.ts";
import { inThread } from "../../../edge/discord/interactions/send.ts";
import { defineButtons, type MessageBody, normalMessage } from "../../../edge/discord/render/body.ts";
import { textModal } from "../../../edge/discord/render/controls.ts";
import { escapeLine, inlineCode } from "../../../edge/discord/render/format.ts";
import { clipLine } from "../../../protocol/text.ts";
import type { Diff } from "../../review/contract.ts";
import { renderDiff } from "../../review/edge/api.ts";
import type { Rejection } from "../contract.ts";

/** The target of `update-base` is empty on a message that shows no diff. */
export const updateButtons = defineButtons({
  "update-base": ["Update from base", ButtonStyle.Secondary],
  "update-own": ["Update from the remote", ButtonStyle.Primary],
});

const schema = v.object({ proposal: v.nullish(v.object({ commit: v.string() }), null) });

/** The commit message that the worker has proposed. It is kept until the work changes. */
export class Proposals extends RecordPart<v.InferOutput<typeof schema>> {
  constructor({ engine }: FeatureThread) {
    super(engine.ledger, schema);
  }

  set(proposal: { readonly commit: string } | null): void {
    if (proposal ?? this.value.proposal) this.update({ proposal });
  }
}

/** Handles a button that opens a form for a commit's message. The form's id is `name`, with the button's target. */
export function commitButton(name: string, title: string): InteractionHandler {
  return inThread("update", (thread, { target }) => {
    const value = thread.use(Proposals).value.proposal?.commit ?? "";
    return {
      kind: "modal",
      modal: textModal({ id: `${name}:${target}`, title, label: "The commit's message", value }),
    };
  });
}

/** Adds the warning about the project's check, if there is one, to the last line of a receipt. */
export function withCheckWarning(status: string, check: string | undefined): string {
  return check === undefined ? status : `${status}. ⚠ ${escapeLine(check, 100)}`;
}

/** The same warning, as the lines to add to a post. */
export function checkWarningLines(check: string | undefined): string[] {
  return check === undefined ? [] : [`-# ⚠ ${escapeLine(check, 100)}.`];
}

type Refusal = Diff | Rejection;

/** Extends a job's renderer to the new diff of a button that was out of date, and to a push that the remote rejected. */
export function orRefusal<Result extends { readonly kind: string }>(
  renderer: JobRenderer<Exclude<Result, Refusal>>,
): JobRenderer<Result> {
  const isDiff = (result: Result): result is Result & Diff => result.kind === "diff";
  const isRejection = (result: Result): result is Result & Rejection => result.kind === "rejected";
  const own = (result: Result): Exclude<Result, Refusal> => result as Exclude<Result, Refusal>;
  return {
    status: (result) =>
      isDiff(result) ? outdatedStatus(result) : isRejection(result) ? "⚠ Not pushed" : renderer.status(own(result)),
    post(result, features) {
      if (isDiff(result)) return renderDiff(result, features);
      return isRejection(result) ? { body: renderRejection(result) } : (renderer.post?.(own(result), features) ?? null);
    },
    onResult: (thread, result, message) =>
      isDiff(result) || isRejection(result) || renderer.onResult?.(thread, own(result), message),
  };
}

function renderRejection({ source, isRewritten, shown }: Rejection): MessageBody {
  const rewritten = isRewritten
    ? " This branch's history was rewritten, but tiller never replaces someone else's commits."
    : "";
  const text = `**Nothing was pushed:** ${inlineCode(source, 100)} has commits that this branch lacks.${rewritten} Merge them, and push again.`;
  return {
    ...normalMessage(text),
    buttons: [updateButtons["update-own"](shown, { label: `Update from ${clipLine(source, 60)}` })],
  };
}

/** The last line of the receipt of a button whose message no longer shows the thread's work. */
function outdatedStatus({ committed }: Diff): string {
  return committed === undefined
    ? "Nothing was done, because the work has changed since that message. Check the new diff, and use its buttons"
    : `Committed as ${inlineCode(committed, 40)}, but not pushed, because git's hooks changed the files. Check the new diff, and use its buttons`;
}
