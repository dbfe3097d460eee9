import { timeOf } from "../../src/edge/discord/api/message.ts";
import { Openings } from "../../src/edge/hub/openings.ts";
import { BOT_ID, CHANNEL_ID, partOf } from "./world.ts";

const AUTHOR = { id: "1", name: "you" };

/** The person who uses Discord, and a record of what they sent. */
export class Person {
  /** `{ id, label, isAcknowledged, plain }`. A message's text is its label, after a slash for a command. */
  sent = [];
  hasStopped = false;
  #labels = 0;

  constructor(world) {
    this.world = world;
  }

  /** The first message: "in a thread" that exists already, "by command" in a channel, or "by mention" there. */
  begin(how) {
    const { world } = this;
    if (how === "by mention") return this.write(CHANNEL_ID, `<@${BOT_ID}> `);
    if (how === "in a thread") {
      world.discord.threads.add((world.threadId = "9"));
      return this.say(world.hasSeveral ? { more: { placement: { parentId: CHANNEL_ID } } } : {});
    }
    const { message, reply } = this.#draft("prompt", false);
    message.placement = { parentId: CHANNEL_ID };
    world.log?.(`you send ${message.text} in a channel`);
    const { value } = world.hub.call((hub) =>
      partOf(hub, Openings).open({ firstMessage: message, channelId: CHANNEL_ID, reply }),
    );
    world.discord.answer(CHANNEL_ID, reply.token, value.body);
    this.sent.push({ id: message.id, label: message.text, isAcknowledged: true });
  }

  get canAct() {
    return this.world.discord.threads.has(this.world.threadId);
  }

  /** Sends a message with a slash command, and returns its label. */
  say({ kind = "prompt", isCommand = false, tries = 1, job, more } = {}) {
    const { message, reply } = this.#draft(kind, isCommand);
    Object.assign(message, { job }, more);
    return this.#send(
      message,
      reply,
      { kind: "send", message: { ...message, receipt: { kind: "post", reply } } },
      tries,
    );
  }

  /** Discord never gets the response to a command, so the person sends the same text again. */
  sayAndRetry() {
    const { world } = this;
    const [first, second] = [this.#draft("prompt", false), this.#draft("prompt", false)];
    const send = ({ message: { id }, reply }, earlier) =>
      this.perform({
        kind: "send",
        message: { ...first.message, id, receipt: { kind: "post", reply: { ...reply, earlier } } },
      });
    send(first);
    // This is what interactions/send.ts does.
    let answer = send(second);
    if (answer?.kind === "possible-retry")
      answer = send(second, world.discord.wasAnswered(answer.token) ? "answered" : "lost");
    if (answer?.body) world.discord.answer(world.threadId, second.reply.token, answer.body);
    const { id } = (world.stored.has(first.message.id) ? first : second).message;
    this.sent.push({ id, label: first.message.text, isAcknowledged: Boolean(answer?.body) });
  }

  /** A plain message. Discord has it at once, so it counts as acknowledged. */
  write(channelId = this.world.threadId, prefix = "") {
    const { world } = this;
    if (!world.hasGateway) return;
    const label = `m${++this.#labels}`;
    world.log?.(`you write ${label}`);
    const plain = world.discord.add(channelId, { content: "" });
    const author = { id: AUTHOR.id, username: AUTHOR.name };
    plain.json = { id: plain.id, channel_id: channelId, type: 0, author, content: prefix + label };
    if (prefix) plain.json.mentions = [{ id: BOT_ID, username: "pi", bot: true }];
    world.discordGateway.dispatch("MESSAGE_CREATE", { ...plain.json, guild_id: "3" });
    this.sent.push({ id: plain.id, label, isAcknowledged: true, plain, edits: 0 });
    return label;
  }

  /** Edits or deletes one of the latest plain messages. */
  changeMessage(how, random) {
    const { discord, discordGateway, now } = this.world;
    const candidates = this.sent.filter(({ plain, isDeleted }) => plain && !isDeleted).slice(-3);
    const sent = candidates.at(random % candidates.length);
    // Deleting the mention that was to open the thread would leave the rest of a schedule nowhere to happen.
    if (!sent || (how === "delete" && !this.canAct)) return;
    this.world.log?.(`you ${how} ${sent.label}`);
    const { plain } = sent;
    sent.wasChangedLate ||= now - timeOf(plain.id) > 60 * 60_000;
    if (how === "delete") {
      sent.isDeleted = true;
      discord.messages.splice(discord.messages.indexOf(plain), 1);
      return discordGateway.dispatch("MESSAGE_DELETE", { id: plain.id, channel_id: plain.channelId });
    }
    const content = `${plain.json.content.replace(/ v\d+$/, "")} v${++sent.edits}`;
    plain.json = { ...plain.json, content, edited_timestamp: new Date(now + sent.edits).toISOString() };
    discordGateway.dispatch("MESSAGE_UPDATE", { ...plain.json, guild_id: "3" });
  }

  /** Those in the thread that the world's actions apply to. */
  get #buttons() {
    const { discord, threadId } = this.world;
    return discord.messages.flatMap(({ channelId, body }) => (channelId === threadId && body.buttons) || []);
  }

  /** Uses a command or a button that a feature handles in the Thread. Discord may deliver it twice. */
  interact(interaction, tries = 1) {
    const { discord, thread, threadId, now, log } = this.world;
    const id = discord.newId();
    log?.(`you use ${interaction.name} ${interaction.target ?? interaction.options.machine}`);
    const whole = {
      ...interaction,
      id,
      person: AUTHOR,
      channelId: threadId,
      reply: { applicationId: "2", token: id, at: now },
    };
    for (let tried = 0; tried < tries; tried++)
      thread.call((core) => core.runHandler({ id, person: AUTHOR, isOwner: true }, whole));
  }

  /** Presses some feature's button of that kind. Returns whether the thread showed one. */
  pressFeature(action, random) {
    const buttons = this.#buttons.filter((each) => each.action === action);
    const { target } = buttons.at(random % buttons.length) ?? {};
    if (target !== undefined) this.interact({ kind: "button", name: action, target }, 1 + ((random >> 4) & 1));
    return target !== undefined;
  }

  /** Presses some button of that kind, if the thread shows one. */
  press(action, random) {
    const buttons = this.#buttons.filter((each) => each.action === action);
    const { target } = buttons.at(random % buttons.length) ?? {};
    if (target === undefined) return;
    if (action === "stop") return this.perform({ kind: "stop", runId: target });
    if (action === "go-on") return this.perform({ kind: "go-on", offerId: target });
    if (action === "run-all") {
      const [first, last] = target.split(".").map(Number);
      this.hasRunAll = true;
      return this.perform({ kind: "run-all", first, last });
    }
    if (action === "yes")
      return this.perform({ kind: "decide", dialogId: target, decision: { button: "yes", text: "" } });
    if (action === "write")
      return this.perform({ kind: "decide", dialogId: target, decision: { button: "write", text: "from the form" } });
    if (action === "answer") {
      const [dialogId, editedAt, messageId] = target.split(".");
      return this.perform({ kind: "use-as-answer", dialogId, editedAt: Number(editedAt), messageId });
    }
    if (action !== "run") return this.perform({ kind: action, messageId: target });
    const wasCommand = this.sent.find(({ id }) => id === target)?.isCommand ?? false;
    const { message, reply } = this.#draft("prompt", wasCommand);
    this.#send(message, reply, { kind: "resend", messageId: target, text: message.text, reply }, 1);
  }

  /** Answers the latest dialog, and returns whether the thread showed one. After a restore, an earlier one can be dead. */
  answer() {
    const { action } = this.#buttons.findLast((button) => ["yes", "write"].includes(button.action)) ?? {};
    if (action) this.press(action, -1);
    return action !== undefined;
  }

  /** The edge tries again when an object crashes during a call, and Discord may deliver an interaction twice. */
  perform(action, id = this.world.discord.newId(), tries = 1) {
    const { world } = this;
    world.log?.(
      `you: ${action.kind} ${action.message?.text ?? action.text ?? ""} ${action.message?.kind ?? action.messageId ?? action.runId ?? ""}`,
    );
    this.hasStopped ||= ["stop", "clear", "stop-task"].includes(action.kind);
    this.hasInterrupted ||= action.kind === "interrupt";
    const call = (thread) =>
      action.kind === "send"
        ? thread.receiveMessage(world.threadId, action.message)
        : thread.performAction(world.threadId, { id, person: AUTHOR, isOwner: true }, action);
    let answer;
    for (let tried = 0; tried < tries; tried++) {
      answer = world.thread.call(call)?.value ?? answer;
    }
    const wasStopped = action.kind === "clear" || (action.kind === "stop" && action.runId === null);
    if (answer && wasStopped && world.thread === world.main.object)
      for (const model of [world.check, world.pullRequest]) model?.onStop();
    return answer;
  }

  #send({ id, text }, reply, action, tries) {
    const answer = this.perform(action, id, tries);
    const isAcknowledged = answer?.kind === "receipt";
    if (isAcknowledged) this.world.discord.answer(this.world.threadId, reply.token, answer.body);
    const label = text.replace("/", "");
    this.sent.push({ id, label, isAcknowledged, isCommand: label !== text });
    return label;
  }

  #draft(kind, isCommand) {
    const id = this.world.discord.newId();
    return {
      message: { id, kind, author: AUTHOR, text: `${isCommand ? "/" : ""}m${++this.#labels}`, isInvocation: isCommand },
      reply: { applicationId: "2", token: id, at: this.world.now },
    };
  }
}

/** The person in each thread. Each has its own record of what was sent there. */
export class People {
  #byThread = new Map();

  constructor(world) {
    this.world = world;
  }

  of(thread) {
    if (!this.#byThread.has(thread)) this.#byThread.set(thread, new Person(this.world));
    return this.#byThread.get(thread);
  }

  /** Calls `act` with each thread's person, while the world's actions apply to that thread. Returns the results. */
  each(act) {
    return this.world.threads.map((thread) => this.world.within(thread.owner, () => act(this.of(thread), thread)));
  }

  /** Answers the latest dialog of every thread, and returns whether there was one. */
  answer() {
    return this.each((person) => person.answer()).includes(true);
  }
}
