/** Makes each kind of call in the scratch thread, and compares what Discord then shows with what tiller expects. */
import { buffer } from "node:stream/consumers";
import { ButtonStyle, RESTJSONErrorCodes } from "discord-api-types/v10";
import * as v from "valibot";
import type { MessageBody } from "../../../edge/cli.ts";
import { describeError } from "../../../protocol/text.ts";
import { readAttachment } from "../../../worker/session/attachment-download.ts";
import { confirm, NotConfirmed } from "./assumptions.ts";
import {
  createRequest,
  hasBotReaction,
  listMessages,
  type LiveRun,
  type Message,
  messageSchema,
  poll,
  quiet,
  shortWaitMs,
} from "./run.ts";

const SAMPLE: MessageBody = {
  ...quiet("This message tries a button and a menu. There is nothing to press yet."),
  buttons: [{ action: "live-check", target: "sample", label: "A button", style: ButtonStyle.Primary }],
  menu: { action: "live-check", target: "menu", placeholder: "A menu", options: [{ label: "An option", value: "1" }] },
};
const EDITED = "This message was edited.";
/** Every byte value, so that a change of encoding on the way shows. */
const FILE = Buffer.from(Array.from({ length: 4_096 }, (_, at) => at % 256));

/** Returns false if the bot cannot post in the thread. */
export async function checkDiscordCalls(run: LiveRun, channelId: string, isGatewayOn: boolean): Promise<boolean> {
  const { relay, findings } = run;
  const create = createRequest(channelId, SAMPLE);
  const sample = await findings.check("post", () => relay.call(create, messageSchema));
  if (!sample) return false;
  await findings.check("components", async () => {
    const count = sample.components.flatMap(({ components }) => components).length;
    confirm(count === 2, `Discord kept ${count} of its 2 components.`);
  });
  await findings.check("nonce", async () => {
    const { id } = await relay.call(create, messageSchema);
    confirm(id === sample.id, "Discord posted it twice, so an answer can be doubled after a network failure.");
  });
  if (isGatewayOn) await findings.check("echo", () => awaitEcho(run, create.nonce));
  await checkChanges(run, channelId, sample);
  await checkFile(run, channelId);
  await findings.check("rename", async () => {
    const name = "tiller live check (renamed)";
    const thread = await relay.call({ kind: "rename-thread", channelId, name }, v.object({ name: v.string() }));
    confirm(thread.name === name, "Discord accepted the call, and kept the old name.");
  });
  return true;
}

async function awaitEcho(run: LiveRun, nonce: string): Promise<void> {
  const limitMs = shortWaitMs(run);
  const { echoedNonce, warning } = await poll(
    run,
    limitMs,
    () => run.relay.gateway(),
    (state) => state.echoedNonce === nonce,
  );
  const meaning = warning ?? "Either the Gateway is not connected, or Discord leaves the nonce out.";
  confirm(echoedNonce === nonce, `It did not arrive in ${limitMs / 1000} s. ${meaning}`);
}

async function checkChanges(run: LiveRun, channelId: string, sample: Message): Promise<void> {
  const { relay, findings } = run;
  const address = { channelId, messageId: sample.id };
  const fetchSample = (): Promise<Message> => relay.call({ kind: "message", ...address }, messageSchema);
  const fetched = await findings.check("fetch", async () => {
    const message = await fetchSample();
    confirm(message.content === sample.content, "The fetched message has another text.");
    await relay.expectRefusal({ kind: "message", channelId, messageId: "1" }, RESTJSONErrorCodes.UnknownMessage);
    return message;
  });
  await findings.check("edit", async () => {
    const { content, components } = await relay.call({ kind: "edit", ...address, body: quiet(EDITED) }, messageSchema);
    confirm(content === EDITED, "Discord accepted the edit, and kept the old text.");
    confirm(components.length === 0, "Discord accepted the edit, and kept the old components.");
  });
  // Only a fetched message shows its reactions.
  if (fetched)
    await findings.check("react", async () => {
      // A body with no content removes the reaction.
      for (const content of ["✅", ""]) {
        await relay.call({ kind: "react", ...address, emoji: "✅", body: quiet(content) }, v.unknown());
        const isShown = hasBotReaction(await fetchSample());
        confirm(
          isShown === (content !== ""),
          `Discord accepted the call, and the reaction ${isShown ? "stayed" : "is missing"}.`,
        );
      }
    });
  await findings.check("reply", async () => {
    const body = { ...quiet("This is a reply."), replyTo: sample.id };
    const reply = await relay.call(createRequest(channelId, body), messageSchema);
    confirm(reply.referenced_message?.id === sample.id, "Discord posted it as an ordinary message.");
  });
  await findings.check("history", async () => {
    const listsSample = async (after: string): Promise<boolean> =>
      (await listMessages(run, channelId, after)).some(({ id }) => id === sample.id);
    confirm(
      await listsSample(channelId),
      'The list lacks a message: give the bot "Read Message History" in that channel.',
    );
    confirm(!(await listsSample(sample.id)), "The list includes the message after which it should start.");
  });
}

async function checkFile({ relay, findings, fileOrigins }: LiveRun, channelId: string): Promise<void> {
  const attachment = await findings.check("upload", async () => {
    const file = { name: "sample.bin", encoding: "base64", data: FILE.toString("base64") } as const;
    const [posted] = (await relay.call(createRequest(channelId, quiet("This is a file."), file), messageSchema))
      .attachments;
    confirm(posted, "Discord posted the message without its file.");
    return posted;
  });
  if (!attachment) return;
  await findings.check("download", async () => {
    const bytes = await buffer(readAttachment({ ...attachment, name: attachment.filename }, fileOrigins)).catch(
      (error: unknown) => {
        throw new NotConfirmed(`The download failed: ${describeError(error).replace(" Attach it again.", "")}`);
      },
    );
    confirm(bytes.equals(FILE), `The ${bytes.length} bytes that arrived are not the ${FILE.length} that were sent.`);
  });
}
