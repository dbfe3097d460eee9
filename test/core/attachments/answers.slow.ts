// The images, links and files in pi's answers.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PNG } from "../../support/basics.ts";
import { useSystem } from "../../support/system.ts";

const system = await useSystem({ withHooks: false });
await system.discord.gateway.connected();

test("an answer's image is attached, its links become paths, half a pair is replaced, and files keep their names", async () => {
  writeFileSync(join(system.folder, "plot.png"), PNG);
  const thread = system.newThread();
  system.script = () => ({ text: `See ![chart](plot.png), [cart.ts](<${system.folder}/src/cart.ts:12>) \ud83d.` });
  await thread.say("draw");
  await thread.shows(/^See chart \(`plot\.png`\), `src\/cart\.ts:12` \ufffd\.$/);
  const uploaded = () =>
    thread.channel.messages.filter(({ author }) => author.bot).flatMap(({ files }) => files.map(({ name }) => name));
  await thread.until(() => uploaded().length === 1);
  assert.match(system.requests.at(-1).raw, /Discord chat, often on a phone/);

  system.script = ({ messages }) => {
    const paths = [...messages.at(-1).text.matchAll(/is saved at (.*)/g)];
    return paths.length > 0
      ? { tools: paths.map(([, path]) => ({ name: "send_file", args: { path } })) }
      : { text: "Sent" };
  };
  await thread.waitForIdle(/^\*\*Done/);
  const names = ["my notes.txt", "Makefile", "a.tar.gz", "../$(x)"];
  thread.write("send these back", { files: names.map((name) => ({ name, bytes: Buffer.from("x") })) });
  await thread.until(() => uploaded().length === 5);
  assert.deepEqual(uploaded(), ["plot.png", "my notes.txt", "Makefile", "a.tar.gz", "..__(x)"]);
});
