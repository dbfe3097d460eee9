/** What the buttons under a diff have in common. Each carries the fingerprint of that diff, and passes it on to its job. */
import * as v from "valibot";
import { RecordPart } from "../../../edge/conversation/state/record.ts";
import type { FeatureThread, InteractionHandler, JobRenderer } from "../../../edge/discord/feature.ts";
import { inThread } from "../../../edge/discord/interactions/send.ts";
import { type Form, textModal } from "../../../edge/discord/render/controls.ts";
import { inlineCode } from "../../../edge/discord/render/format.ts";
import type { Diff } from "../../review/contract.ts";
import { renderDiff } from "../../review/edge/api.ts";
import type { Proposal } from "../contract.ts";

const schema = v.object({ proposal: v.nullish(v.object({ commit: v.string(), pullRequest: v.string() }), null) });

/** The texts that the worker has proposed for the forms. They are kept until the work changes or is committed. */
export class Proposals extends RecordPart<v.InferOutput<typeof schema>> {
  constructor({ engine }: FeatureThread) {
    super(engine.ledger, schema);
  }

  set(proposal: Proposal | null): void {
    if (proposal ?? this.value.proposal) this.update({ proposal });
  }
}

/** Handles a button that opens a form, which is filled in with the proposed text. `form.id` lacks its target. */
export function formButton(text: keyof Proposal, form: Pick<Form, "id" | "title" | "label">): InteractionHandler {
  return inThread("update", (thread, { target }) => {
    const value = thread.use(Proposals).value.proposal?.[text] || thread.assignment.value.placement?.title;
    return { kind: "modal", modal: textModal({ ...form, id: `${form.id}:${target}`, value: value ?? "" }) };
  });
}

/** Extends a job's renderer to the diff that the job returns when its button is out of date. */
export function orNewDiff<Result extends { readonly kind: string }>(
  renderer: JobRenderer<Exclude<Result, Diff>>,
): JobRenderer<Result> {
  const isDiff = (result: Result): result is Result & Diff => result.kind === "diff";
  const own = (result: Result): Exclude<Result, Diff> => result as Exclude<Result, Diff>;
  return {
    status: (result) => (isDiff(result) ? outdatedStatus(result) : renderer.status(own(result))),
    post: (result, features) =>
      isDiff(result) ? renderDiff(result, features) : (renderer.post?.(own(result), features) ?? null),
    onResult: (thread, result, message) => isDiff(result) || renderer.onResult?.(thread, own(result), message),
  };
}

/** The last line of the receipt of a button whose message no longer shows the thread's work. */
function outdatedStatus({ committed }: Diff): string {
  return committed === undefined
    ? "Nothing was done, because the work has changed since that message. Check the new diff, and use its buttons"
    : `Committed as ${inlineCode(committed, 40)}, but not pushed, because git's hooks changed the files. Check the new diff, and use its buttons`;
}
