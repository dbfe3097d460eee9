// The parts of a recording that come from Discord's stand-in.

/** Returns a map that fills with one example of each kind of button, menu and modal that the bot shows. */
export function watchCustomIds({ world, client }) {
  const examples = new Map();
  const add = (kind, customId, more) =>
    examples.set(`${kind} ${customId.split(":")[0]}`, { kind, custom_id: customId, ...more });
  world.on("event", ({ message }) => {
    for (const { type, custom_id, label, options } of message?.components.flatMap((row) => row.components) ?? [])
      add(type === 2 ? "button" : "menu", custom_id, type === 2 ? { label } : { value: options[0].value });
  });
  const send = client.send.bind(client);
  client.send = async (interaction) => {
    const { callback } = await send(interaction);
    if (callback.type === 9) add("modal", callback.data.custom_id, { components: callback.data.components });
    return interaction;
  };
  return examples;
}

/** The server, the users' attachments, and the given channels with their messages. */
export function dumpDiscord(world, channels) {
  const { guildId, botRoleId, bot, owner, botToken, general } = world;
  const isSmall = ({ bytes }) => bytes.length < 100;
  return [
    { server: { guildId, botRoleId, bot, owner, botToken }, general: general.id },
    ...[...world.attachments.values()]
      .filter(isSmall)
      .map(({ id, name, bytes }) => ({ attachment: { id, name, text: Buffer.from(bytes).toString() } })),
    ...channels.flatMap(({ messages, denied, ...channel }) => [
      { channel: { ...channel, denied: [...denied] } },
      ...messages.map(({ reactions, files, replyTo, ...message }) => ({
        message: { ...message, reactions: [...reactions], files: files.map(({ id }) => id), replyTo: replyTo?.id },
      })),
    ]),
  ];
}
