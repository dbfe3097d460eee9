import { eventually, readSessionHistory, withoutEnding } from "./basics.ts";

const SLOW_AUTOCOMPLETE_MS = 1_500;

/** tiller can add lines under an answer at any time, so a pattern for the answer alone matches with or without them. */
const matches = (pattern, content) => pattern.test(content) || pattern.test(content.replace(ENDING_LINES, ""));
const ENDING_LINES = /\n-# (<@\d+>|Changed \d+ file)[^]*$/;

/** Drives one channel or thread of Discord's stand-in as a user would, and waits for what the user would see. */
export class ChannelDriver {
  constructor(harness, channel) {
    this.harness = harness;
    this.channel = channel;
    this.id = channel.id;
  }

  async command(name, values = {}, user = this.harness.discord.world.owner) {
    const { client } = this.harness.discord;
    const sent = await client.send(client.command(user, this.channel, name, values));
    // The list depends on calls to Discord and the machines, so on a loaded machine its response is deferred.
    if (name === "threads" && sent.original) await this.until(() => sent.original.content !== "");
    return sent;
  }

  /** Sends a prompt with a slash command, and returns its receipt. */
  async say(prompt, name = "pi") {
    return (await this.command(name, { prompt })).original;
  }

  /** Uses `/run`, and returns its receipt. */
  async run(command, args) {
    return (await this.command("run", { command, ...(args && { arguments: args }) })).original;
  }

  /** Runs a command that is a job or `/run`, and returns the last line of its receipt once that is final. */
  async outcome(name, values) {
    return this.settled((await this.command(name, values)).original);
  }

  /** Waits until a receipt is final, and returns its last line. */
  async settled(receipt) {
    const [, status] = await this.until(() => /\n-# ([✓✕⚠↩].*)$/.exec(receipt.content));
    // A button's result can replace its receipt, and then names the person who pressed it at the end of that line.
    return status.replace(/ · \*\*[^*]+\*\*$/, "");
  }

  /**
   * Returns a function that lists the messages posted since this call. A command's receipt cannot mark that place: it
   * travels in the interaction's HTTP response, which a quick result can overtake.
   */
  trackNewMessages() {
    const earlier = new Set(this.channel.messages);
    return () => this.channel.messages.filter((message) => !earlier.has(message));
  }

  /** Uses /diff, and returns its summary. */
  async diff() {
    const newMessages = this.trackNewMessages();
    await this.outcome("diff");
    const isSummary = ({ content }) => /^\*\*(No changes|\d+ files? changed)/.test(content);
    return this.until(() => newMessages().find(isSummary));
  }

  /** Presses a button under a diff, and returns the last line of its receipt. */
  async pressDiffButton(summary, label, text) {
    const pressed = await this.press(summary, label);
    return this.settled((text === undefined ? pressed : await this.fillIn(pressed, text)).original);
  }

  /** Sends a message, and returns pi's next answer, without the lines that tiller adds under it. */
  async ask(prompt) {
    const newMessages = this.trackNewMessages();
    await this.say(prompt);
    const isAnswer = ({ content }) => /^(Read|Output): /.test(content);
    const answer = await this.until(() => newMessages().find(isAnswer));
    await this.waitForIdle(/./);
    return withoutEnding(answer.content);
  }

  async status() {
    return (await this.command("status")).original.content;
  }

  /**
   * Returns the autocomplete choices for an option. When a loaded worker is too slow for Discord, the edge gives up and
   * responds with no choices, so an empty response that took that long is requested again.
   */
  suggestions(name, focused, typed, user = this.harness.discord.world.owner) {
    const { client } = this.harness.discord;
    return eventually(async () => {
      const sentAt = Date.now();
      const { callback } = await client.send(
        client.autocomplete(user, this.channel, name, focused, { [focused]: typed }),
      );
      const { choices } = callback.data;
      return choices.length > 0 || Date.now() - sentAt < SLOW_AUTOCOMPLETE_MS ? choices : null;
    });
  }

  /** Writes a plain message. */
  write(content, { by = this.harness.discord.world.owner, ...extras } = {}) {
    return this.harness.discord.world.write(this.channel, by, content, extras);
  }

  /** In a channel: mentions the bot, and returns the thread that opens, with the mention as its `starter`. */
  async mention(text, extras) {
    const { world } = this.harness.discord;
    const starter = this.write(`<@${world.bot.id}> ${text}`, extras);
    return this.threadOf(starter);
  }

  /** Opens a thread with the mention "hello", and waits for the answer. */
  async greet() {
    const thread = await this.mention("hello");
    await thread.waitForIdle(/^Read: hello$/);
    return thread;
  }

  /** Deletes this thread in Discord, and waits until the edge has erased its storage. */
  async erase() {
    this.harness.discord.world.deleteThread(this.channel);
    await eventually(() => this.isErased());
  }

  async isErased() {
    return (await this.harness.probe(this)).rows.length === 0;
  }

  async threadOf(starter) {
    const channel = await this.until(() => this.harness.discord.world.channels.get(starter.id));
    return Object.assign(new ChannelDriver(this.harness, channel), { starter });
  }

  /** Waits until a plain message has that reaction and no other. */
  waitForReaction(message, emoji) {
    return this.until(() => [...message.reactions].join("") === emoji);
  }

  /** In a channel: sends a first message, and returns the thread that opens for it. */
  async open(prompt, more = {}) {
    return this.opened((await this.command("pi", { prompt, ...more })).original);
  }

  async opened(reply) {
    const [, id] = await this.until(() => /^Opened <#(\d+)>/.exec(reply.content));
    return new ChannelDriver(this.harness, this.harness.discord.world.channel(id));
  }

  async press(message, label, user = this.harness.discord.world.owner) {
    const { client, world } = this.harness.discord;
    await this.until(() => buttonsOf(message).includes(label));
    return client.send(client.button(user ?? world.owner, message, label));
  }

  async fillIn({ callback, source }, text, user = this.harness.discord.world.owner) {
    const { client } = this.harness.discord;
    return client.send(client.modal(user, this.channel, callback.data, text, source));
  }

  /** The content of every message, in order. */
  get shown() {
    return this.channel.messages.map(({ content }) => content);
  }

  until(condition) {
    return this.harness.watch.until(condition, () => `The thread shows:\n${this.shown.join("\n---\n")}`);
  }

  /** Waits for a message that matches. */
  shows(pattern) {
    return this.until(() => this.channel.messages.find(({ content }) => matches(pattern, content)));
  }

  count(pattern) {
    return this.shown.filter((content) => matches(pattern, content)).length;
  }

  /** Waits for a message to be edited to match. */
  becomes(message, pattern) {
    return this.until(() => pattern.test(message.content));
  }

  /** Waits until a message matches `answer`, and then until no receipt is pending and no run is active. */
  async waitForIdle(answer) {
    await this.shows(answer);
    await this.until(
      () =>
        this.count(/^-# ⏳|^\*\*(Working|Waiting for an answer|Stopping|Compacting|Out of touch).* · started/m) === 0,
    );
  }

  /** Waits until the thread has exactly these messages, each a string or pattern for "AUTHOR: CONTENT [REACTIONS]". */
  showsExactly(expected) {
    const line = ({ author, content, reactions }) =>
      `${author.username}: ${content}${reactions.size > 0 ? ` [${[...reactions].join("")}]` : ""}`;
    const fits = (text, at) => (expected[at] instanceof RegExp ? expected[at].test(text) : expected[at] === text);
    const { messages } = this.channel;
    return this.until(() => messages.length === expected.length && messages.map(line).every(fits));
  }

  /** The user messages in this thread's session files. */
  get read() {
    return readSessionHistory(this.harness.home, this.id)
      .filter(({ role }) => role === "user")
      .map(({ text }) => text);
  }

  /** Pauses this thread's session in its next handler for a pi event, optionally only for a prompt with this text. */
  hold(event, text) {
    const isMine = ({ file }) => file.includes(`/${this.id}-`);
    return this.harness.hooks.hold(event, (report) => isMine(report) && (text === undefined || report.text === text));
  }

  /** Returns each time that this thread's session has emitted a pi event. */
  saw(event) {
    return this.harness.hooks.seen.filter(({ name, file }) => name === event && file.includes(`/${this.id}-`));
  }
}

export function buttonsOf(message) {
  return message.components.flatMap((row) =>
    row.components.flatMap((each) => (each.disabled ? [] : (each.options ?? each))).map(({ label }) => label),
  );
}
