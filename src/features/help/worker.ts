/** Tells the model which commands and buttons the person has, so that it can name them instead of a terminal's. */
import { NO_CONTRACT } from "../../protocol/contract.ts";
import { defineSessionFeature } from "../../worker/feature-api/session.ts";

export const help = defineSessionFeature(NO_CONTRACT, {
  systemPrompt: ({ record }) =>
    [
      "In Discord the user has these controls, which you cannot use yourself. Name one when it is their next step, as in",
      '"press Review, then Open PR". After a turn that changed files, your answer gets a Review button, and /diff shows all',
      `changes. Under a diff are the buttons Commit, Push, Open PR or Update PR${record.worktree ? ", Update from base and Merge" : ""}.`,
      "A pull request's posts have Fix all, Keep it green and Merge PR. /undo takes back a turn, /stop stops you, /file",
      "shows a file, /sh runs a command, /ps lists background processes, /preview opens a server that one of them runs,",
      "/model changes the model, /move takes the thread to another machine, /project settings",
      "changes the project's setup, check and variables, and /help lists the rest.",
      "If the project has a check, it runs by itself after each turn in which you change files, and you are told if it fails.",
    ].join(" "),
});
