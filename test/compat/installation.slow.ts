// `tiller start` of the current build, on the home and the Durable Objects that a release left behind.
// recorder/unfinished-work.ts shows how each thread got into its state.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PROTOCOL_VERSION } from "../../src/protocol/frames.ts";
import { eventually, freePort } from "../support/basics.ts";
import { tiller } from "../support/program.ts";
import { writeFiles } from "../support/repo.ts";
import { buttonsOf, ChannelDriver } from "../support/channel-driver.ts";
import { runNow } from "../support/triggers.ts";
import { unbuffered } from "./object-files.ts";
import { startCompatHarness } from "./projects.ts";
import { RawSocket } from "./raw-socket.ts";
import { openRecording, RELEASES, restoreDiscord, restoreEdge } from "./recording.ts";

/** Every stored alarm is due by then, and a pairing code is still valid. */
const UPGRADE_MS = 5 * 60_000;
const UNKNOWN = /does not know that command or button/;

const textOf = ({ bytes }) => Buffer.from(bytes).toString();
const firstLines = (texts) => texts.map((text) => text.split("\n")[0]);

async function restore(commit) {
  const harness = await startCompatHarness();
  const recording = openRecording(commit, harness, UPGRADE_MS);
  restoreDiscord(harness.discord.world, recording);
  writeFiles(harness.home, recording.files("home"));
  restoreEdge(harness.home, recording);
  return { harness, recording, rows: unbuffered(recording.lines("storage.jsonl")) };
}

for (const commit of RELEASES) {
  test(`an installation that ${commit} wrote`, async (t) => {
    const { harness, recording, rows } = await restore(commit);
    const { world, client, gateway } = harness.discord;
    const { channels, desktopToken, unusedCode, openForm, triggers } = recording.json("recording.json");
    const story = (id) => new ChannelDriver(harness, world.channels.get(id));
    const named = (name) => story(channels[name]);
    const threadIn = async (name) => {
      const isIn = ({ parentId }) => parentId === channels[name];
      return story((await harness.watch.until(() => [...world.channels.values()].find(isIn))).id);
    };
    const requestWith = (text) => harness.requests.findLast(({ messages }) => messages.at(-1).text.includes(text));
    const lostButton = client.button(world.owner, await named("lostDialog").shows(/May pi use/), "Allow once");

    // A new Gateway session fetches recent messages again, which would hide the loss of the stored queue.
    harness.discord.intercept = ({ method, path }, serve) =>
      method === "GET" && path === `/channels/${channels.relayed}/messages`
        ? Response.json({ message: "Missing Access", code: 50_001 }, { status: 403 })
        : serve();

    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    const program = tiller(["start"], { ...harness.env, TILLER_HOME: harness.home, TILLER_PORT: String(port) });
    t.after(async () => {
      if (!program.hasEnded) await program.ctrlC();
      await harness.dispose();
    });
    await program.prints(/is ready, and pi works in .*site/);
    client.endpoint = `${url}/interactions`;
    await gateway.connected();

    await t.test("/threads lists the release's threads", async () => {
      // A revoked machine's threads are not listed.
      const machines = rows.filter(({ tbl }) => tbl === "machines").map(({ key }) => key);
      const known = rows.filter(({ key, value }) => key === "head" && machines.includes(value.seat?.machineId));
      const listed = await eventually(async () => {
        const { content } = (await harness.general.command("threads")).original;
        return !content.includes("Still adding") && Number(/\d+/.exec(content)?.[0]) >= known.length && content;
      });
      assert.ok(known.length > 10);
      assert.match(listed, /blocked: the bot cannot post · site on laptop/);
    });

    await t.test("a cut-off run is resumed, and the messages behind it are read once and in order", async () => {
      const busy = named("busy");
      await busy.waitForIdle(/^Read: 8 queued/);
      const [task, wake, ...waiting] = busy.read;
      assert.equal(task, "$ sleep 600");
      assert.match(wake, /last run was cut off/);
      const expected = ["1 taken", "2 submitted", "3 slash", "4 plain", "5 quote", "Review 6.", "7 friend", "8 queued"];
      assert.deepEqual(firstLines(waiting), expected);
      const attached = (text) => readFileSync(/\/[^"\n]*\.txt/.exec(text)[0], "utf8");
      assert.deepEqual([waiting[2], waiting[3]].map(attached), ["A\n", "B\n"]);
      assert.match(waiting[3], /replies to[^]*1 taken/);
      assert.match(waiting[4], /quoted material[^]*look at this/);
      assert.match(waiting[6], /from "friend"/);
      await busy.shows(/✓ The cap is \$3\.00/);
      await busy.waitForReaction(await busy.shows(/^4 plain/), "✅");
    });

    await t.test("a stored edit and a stored Stop take effect", async () => {
      const [edited, stopping] = [named("edited"), named("stopping")];
      await edited.waitForIdle(/^Read: [^]*a typo/);
      assert.deepEqual(firstLines(edited.read.slice(2)), ["a typo"]);
      await stopping.waitForIdle(/never read\n-# ↩ Returned unread by Stop/);
      assert.deepEqual(stopping.read, ["$ sleep 600"]);
    });

    await t.test("an old button answers the dialog of a worker that is still running", async () => {
      const thread = named("openDialog");
      const stored = (tbl, key) =>
        rows.find((row) => row.name === thread.id && row.tbl === tbl && row.key.startsWith(key)).value;
      const { stream, cursor, position } = stored("cells", "head");
      const question = await thread.shows(/Are you sure/);
      await thread.press(question, "Yes");
      const socket = await RawSocket.dial(
        `${url}/threads/${thread.id}/socket?protocol=${PROTOCOL_VERSION}`,
        desktopToken,
        harness.watch,
      );
      assert.partialDeepStrictEqual(await socket.next(() => true, "a welcome"), {
        type: "welcome",
        stream,
        cursor,
        position,
      });
      socket.send({ type: "ready" });
      const { number } = stored("dialogs", "");
      const decision = await socket.next(({ type }) => type === "decision", "a decision");
      assert.partialDeepStrictEqual(decision, { dialog: number, decision: { button: "yes" } });
      await thread.becomes(question, /✓ Yes · you$/);
      socket.socket.close();
    });

    await t.test("the dialogs of a worker that is gone are closed, and an old button says so", async () => {
      for (const name of ["lostDialog", "answeredDialog"])
        assert.deepEqual(buttonsOf(await named(name).shows(/✕ Closed: pi's process stopped$/)), []);
      assert.match((await client.send(lostButton)).original.content, /^That question is over/);
    });

    await t.test("unsent posts are posted once, with their file, and an unconfirmed one is not repeated", async () => {
      const [unsent, unconfirmed] = [named("unsent"), named("unconfirmed")];
      for (const thread of [unsent, unconfirmed]) await thread.ask("next");
      assert.deepEqual(
        unsent.channel.messages.flatMap(({ files }) => files.map(textOf)),
        ["the site\n"],
      );
      assert.deepEqual(
        [unsent.count(/^Here\./), unsent.count(/^Output: Sent/), unconfirmed.count(/^Read: only once/)],
        [1, 1, 1],
      );
    });

    await t.test("a thread that was locked gets its held answer once it is unlocked", async () => {
      const locked = named("locked");
      assert.equal(locked.count(/^Read: held back/), 0);
      locked.channel.state = "open";
      await locked.status();
      await locked.shows(/^Read: held back/);
    });

    await t.test("the old buttons of returned and failed messages work", async () => {
      const thread = named("returned");
      const [returned, failed] = [await thread.shows(/run me later/), await thread.shows(/no such/)];
      await thread.press(returned, "Run");
      await thread.shows(/^Read: .*run me later/);
      await thread.becomes(returned, /Sent again/);
      assert.deepEqual(thread.read, ["$ sleep 600", "run me later"]);
      await thread.press(failed, "Discard");
      await thread.becomes(failed, /Discarded/);
    });

    await t.test("each pending opening becomes one thread", async () => {
      const prompts = {
        noStarter: "the starter is not posted",
        noThread: "the thread is not made",
        notHandedOver: "the Thread is not told",
      };
      for (const [name, prompt] of Object.entries(prompts)) {
        const thread = await threadIn(name);
        await thread.waitForIdle(/^Read: /);
        assert.deepEqual(thread.read, [prompt]);
        assert.equal(named(name).count(/^\*\*you\*\*: /), 1);
      }
    });

    await t.test("a pending fork opens on the history that the home kept for it", async () => {
      const [, id] = /<#(\d+)>/.exec((await named("forking").shows(/^Forked into/)).content);
      await story(id).waitForIdle(/^Read: [^]*in the fork/);
      assert.deepEqual(story(id).read, ["hello forking", "in the fork"]);
    });

    await t.test("the Gateway delivers its queue and its gap, and repeats nothing that was read", async () => {
      const [relayed, gap, dm] = [named("relayed"), named("gap"), named("dm")];
      await gap.waitForIdle(/^Read: .*in the gap/);
      assert.deepEqual(gap.read, ["before the gap", "in the gap"]);
      for (const thread of [relayed, dm]) {
        thread.write("last");
        await thread.waitForIdle(/^Read: .*last$/);
      }
      assert.deepEqual(relayed.read, ["hello relayed", "by the Gateway", "last"]);
      assert.deepEqual(dm.read, ["hello dm", "in private", "last"]);
    });

    await t.test("the Hub keeps its machines, its pairing code and the message behind an open form", async () => {
      await named("orphaned").waitForIdle(/machine.* was revoked\. Use/);
      const { content } = (await harness.general.command("machine list")).original;
      assert.deepEqual(content.match(/laptop|desktop|server|retired/g), ["laptop", "desktop"]);
      const { original } = await client.send(client.modal(world.owner, world.general, openForm, "why?"));
      const thread = await harness.general.opened(original);
      await thread.waitForIdle(/^Read: why/);
      assert.match(thread.read[0], /the build is red[^]*log\.txt/);
      const body = JSON.stringify({ name: "new", projects: [], users: [], code: unusedCode });
      const headers = { authorization: `Bearer ${"n".repeat(43)}` };
      assert.equal(
        (await fetch(`${url}/machines?protocol=${PROTOCOL_VERSION}`, { method: "POST", headers, body })).status,
        200,
      );
    });

    await t.test("a thread goes on with its history, model, thinking level, cap and changed files", async () => {
      const thread = named("history");
      await thread.ask("and now?");
      const { messages, raw } = requestWith("and now?");
      const said = messages.filter(({ role }) => role === "user").map(({ text }) => text);
      assert.deepEqual(said, ["$ echo draft > draft.txt", "the password is swordfish", "and now?"]);
      assert.partialDeepStrictEqual(JSON.parse(raw), { model: "thinker", reasoning_effort: "high" });
      assert.match(await thread.status(), /of a \$7\.00 cap/);
      writeFiles(harness.root, { "site/draft.txt": "draft\n", "site/mine.txt": "mine\n" });
      assert.match((await thread.diff()).content, /`draft\.txt` new \+1\n`mine\.txt` new \+1 †/);
    });

    await t.test("a thread keeps its worktree, its distrust of a project and its allowed tools", async () => {
      const worktree = named("worktree");
      assert.equal(await worktree.ask("$ git branch --show-current"), `Output: tiller/${worktree.id}`);
      assert.equal(await named("untrusted").ask("two"), "Read: two");
      assert.equal(await named("allowed").ask("$ echo unasked"), "Output: unasked");
    });

    if (triggers)
      await t.test("schedules and a hook still run in the project's own folder", async () => {
        const storedThreads = new Set(rows.map(({ name }) => name));
        await runNow(named("repeatingSchedule"), triggers.schedule);
        const headers = { authorization: `Bearer ${triggers.hook.secret}` };
        assert.equal((await fetch(url + triggers.hook.path, { method: "POST", headers, body: "{}" })).status, 202);
        const prompts = { dueSchedule: /write the report/, repeatingSchedule: /check the links/, hook: /at the push/ };
        for (const [name, prompt] of Object.entries(prompts)) {
          const isNew = ({ id, parentId }) => parentId === channels[name] && !storedThreads.has(id);
          const thread = story((await harness.watch.until(() => [...world.channels.values()].find(isNew))).id);
          await thread.waitForIdle(/^Read: /);
          assert.match(thread.read[0], prompt);
          assert.equal(await thread.ask("$ pwd"), `Output: ${join(harness.root, "site")}`, name);
        }
      });

    await t.test("every old button, menu and modal is handled", async () => {
      const thread = named("revoked");
      const [source] = thread.channel.messages;
      const use = async ({ kind, custom_id, value, components }) => {
        const interaction =
          kind === "modal"
            ? client.modal(world.owner, thread.channel, { custom_id, components }, "some text", source)
            : client.component(world.owner, source, {
                custom_id,
                component_type: value ? 3 : 2,
                values: value && [value],
              });
        const { original, callback } = await client.send(interaction);
        return original?.content ?? callback.data.title;
      };
      assert.match(await use({ kind: "button", custom_id: "never-released:1" }), UNKNOWN);
      for (const example of recording.lines("custom-ids.jsonl"))
        assert.doesNotMatch(await use(example), UNKNOWN, `${example.kind} ${example.custom_id}`);
    });

    await t.test("every old command is still registered with its options, and is handled", async () => {
      const thread = named("revoked");
      const example = { 3: "site", 5: false, 10: 1 };
      const signature = ({ name, type = 1, required = false, autocomplete = false }) => ({
        name,
        type,
        required,
        autocomplete,
      });
      for (const old of recording.json("commands.json")) {
        const current = world.commands.find(({ name }) => name === old.name);
        assert.deepEqual(signature(current ?? {}), signature(old));
        const subcommands = old.options?.filter(({ type }) => type === 1) ?? [];
        for (const form of subcommands.length > 0 ? subcommands : [old]) {
          const name = form === old ? old.name : `${old.name} ${form.name}`;
          const declared = form === old ? current : current.options.find((each) => each.name === form.name);
          const options = form.options ?? [];
          for (const option of options)
            assert.deepEqual(
              signature(declared.options.find((each) => each.name === option.name) ?? {}),
              signature(option),
            );
          const values = Object.fromEntries(
            options.flatMap((each) => (each.type in example ? [[each.name, example[each.type]]] : [])),
          );
          const upload = options.some(({ type }) => type === 11)
            ? { name: "a.txt", bytes: Buffer.from("A") }
            : undefined;
          const { original, callback } = await client.send(
            old.type === 3
              ? client.messageCommand(world.owner, name, thread.channel.messages[0])
              : client.command(world.owner, thread.channel, name, values, upload),
          );
          assert.doesNotMatch(original?.content ?? callback.data.title, UNKNOWN, name);
        }
      }
    });

    await t.test("the bot did nothing that Discord refuses", () => assert.deepEqual(world.violations, []));
  });
}
