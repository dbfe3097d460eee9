/** The causes with which the Thread itself fails a message. Each completes the receipt's "Failed: ". */
export const causes = {
  keptStopping: "pi's process kept stopping before it read this.",
  revoked: "its machine was revoked before it said whether pi had read this.",
  notAdmitted: "this thread's machine does not admit its author. Add them to its TILLER_MACHINE_USERS.",
  notAllowed: "its author is no longer allowed to use this pi.",
  otherPlacement:
    "a thread stays in the project and folder that it began in. Use this in a channel, or press Run to send it here.",
  baseTooLate:
    "base only chooses where a new thread starts, and this one has begun. Use /pi in a channel, or press Run to send this here without it.",
  questionOver: "the question was over before pi confirmed this answer. Run sends it as an ordinary message.",
  cannotPost: "the bot could not post in this thread.",
  threadGone: "its thread was deleted.",
  interrupted: "the run was interrupted, and was not resumed.",
  returned: (why: string): string => `it was returned unread (${why}).`,
  inboxFull: (limit: number): string => `${limit} messages were already waiting. Run it when pi has caught up.`,
};
