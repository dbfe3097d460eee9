/** The button of `tiller doctor --live`. It is slow on purpose, so that one press tries every way to respond late. */
import { PRESS_TEXTS } from "../../../protocol/live-check.ts";
import { sleep } from "../../runtime/timers.ts";
import { RESPONSE_DEADLINE_MS } from "../interactions/interaction.ts";
import { callDiscord } from "../api/rest.ts";
import { settingsOf } from "../env.ts";
import type { InteractionHandler } from "../interactions/handler.ts";
import { quietMessage } from "../render/body.ts";

export const liveCheckButton: InteractionHandler = {
  deferral: () => ({ kind: "update", body: quietMessage(PRESS_TEXTS.deferred) }),
  async run({ reply }, env) {
    // Discord takes a follow-up only once it has the deferral.
    await sleep(RESPONSE_DEADLINE_MS);
    await callDiscord(settingsOf(env), { kind: "follow-up", reply, body: quietMessage(PRESS_TEXTS.followUp) });
    return { kind: "update", body: quietMessage(PRESS_TEXTS.edited) };
  },
};
