import { CHANNEL_ID } from "./world.ts";

const AUTHOR = { id: "1", name: "you" };

/** The person at Discord, and a record of what they were told. */
export class Person {
  /** `{ id, isAcknowledged }`. A message's text is its id, after a slash for a command. */
  sent = [];
  hasStopped = false;
  #interactions = 0;

  constructor(world) {
    this.world = world;
  }

  /** The first message, in a channel or in a thread that exists already. */
  begin(inChannel) {
    const { world } = this;
    if (!inChannel) {
      world.discord.threads.add((world.threadId = "9"));
      return this.say();
    }
    const { letter, reply } = this.#draft("prompt", false);
    world.note?.(`you send ${letter.id} in a channel`);
    const { value } = world.hub.call((hub) => hub.open({ letter, channelId: CHANNEL_ID, reply }));
    world.discord.answer(CHANNEL_ID, reply.token, value.body);
    this.sent.push({ id: letter.id, isAcknowledged: true });
  }

  get canAct() {
    return this.world.discord.threads.has(this.world.threadId);
  }

  say({ kind = "prompt", isCommand = false, tries = 1 } = {}) {
    const { letter, reply } = this.#draft(kind, isCommand);
    return this.#send(letter.id, reply, { kind: "send", letter, reply }, tries);
  }

  /** Presses some button of that kind, if the thread shows one. */
  press(action, dice) {
    const buttons = this.world.discord.messages.flatMap(
      ({ body }) => body.buttons?.filter((each) => each.action === action) ?? [],
    );
    const { target } = buttons[dice % buttons.length] ?? {};
    if (target === undefined) return;
    if (action === "stop") return this.act({ kind: "stop", run: target });
    if (action !== "run") return this.act({ kind: action, target });
    const { letter, reply } = this.#draft("prompt", false);
    this.#send(letter.id, reply, { kind: "resend", target, author: AUTHOR, text: letter.text, reply }, 1);
  }

  /** The edge tries again when an object dies under a call, and Discord may deliver an interaction twice. */
  act(act, id = `i${++this.#interactions}`, tries = 1) {
    const { world } = this;
    world.note?.(
      `you: ${act.kind} ${act.letter?.text ?? act.text ?? ""} ${act.letter?.kind ?? act.target ?? act.run ?? ""}`,
    );
    this.hasStopped ||= act.kind === "stop" || act.kind === "clear";
    let answer;
    for (let tried = 0; tried < tries; tried++) {
      answer = world.thread.call((thread) => thread.act(world.threadId, id, act))?.value ?? answer;
    }
    return answer;
  }

  #send(id, reply, act, tries) {
    const answer = this.act(act, id, tries);
    const isAcknowledged = answer?.kind === "receipt";
    if (isAcknowledged) this.world.discord.answer(this.world.threadId, reply.token, answer.body);
    this.sent.push({ id, isAcknowledged });
    return id;
  }

  #draft(kind, isCommand) {
    const id = `m${++this.#interactions}`;
    return {
      letter: { id, kind, author: AUTHOR, text: isCommand ? `/${id}` : id },
      reply: { applicationId: "2", token: id, at: this.world.now },
    };
  }
}
