/** `/diff`, and the buttons under its summary. */
import { message } from "../answer.ts";
import { actInThread, type Command, type Handler, sendDeferral, sendJob } from "../interactions/handler.ts";
import { notices } from "../render/notices.ts";

export const diff: Command = {
  definition: { name: "diff", description: "Show what changed, and commit, push or merge it" },
  deferral: sendDeferral,
  run: (interaction, env) => sendJob(interaction, env, "/diff", { kind: "diff" }),
};

export const diffButtons = {
  commit: {
    deferral: () => "update",
    run: (interaction, env) => actInThread(interaction, env, { kind: "commit-form" }),
  },
  push: { deferral: sendDeferral, run: (interaction, env) => sendJob(interaction, env, "Push", { kind: "push" }) },
  merge: { deferral: sendDeferral, run: (interaction, env) => sendJob(interaction, env, "Merge", { kind: "merge" }) },
} satisfies Record<string, Handler>;

export const commitSubmitted: Handler = {
  deferral: sendDeferral,
  async run(interaction, env) {
    const { text } = interaction;
    if (text === "") return message(notices.emptyCommit);
    return sendJob(interaction, env, `Commit: ${text}`, { kind: "commit", message: text });
  },
};
