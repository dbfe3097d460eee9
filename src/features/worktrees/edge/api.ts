/** The buttons under the notices about a worktree. Other features offer Clean up too. */
import { ButtonStyle } from "discord-api-types/v10";
import { defineButtons } from "../../../edge/discord/render/body.ts";

export const worktreeButtons = defineButtons({
  "bring-changes": ["Bring my changes", ButtonStyle.Primary],
  "copy-env": ["Copy them", ButtonStyle.Primary],
  "skip-env": ["Don't copy", ButtonStyle.Secondary],
  "pass-credential": ["Pass in the credential", ButtonStyle.Danger],
  "discard-work": ["Remove anyway", ButtonStyle.Danger],
  "clean-up": ["Clean up", ButtonStyle.Primary],
});
