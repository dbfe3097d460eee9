// Leaves work unfinished in every way that the edge and the machine "laptop" can store. installation.slow.ts finishes it.
import { ChannelType } from "discord-api-types/v10";
import { eventually } from "../../support/basics.ts";
import { ChannelDriver } from "../../support/channel-driver.ts";
import { addHook, addSchedule, listShows, runNow } from "../../support/triggers.ts";
import { pairingCode } from "../desktop.ts";

export const FRIEND = { id: "42", username: "friend" };

const file = (name, text) => ({ name, bytes: Buffer.from(text) });
const outage = () => Response.json({ message: "Service Unavailable", code: 0 }, { status: 503 });

/** Returns the ids and codes that the tests need, by name. */
export async function leaveUnfinishedWork(harness, { edgeUrl, network, joinMachine, killWorker }, desktop) {
  const { discord } = harness;
  const { world, client } = discord;
  const channels = {};
  const named = (name, story) => {
    channels[name] = story.id;
    return story;
  };
  const newChannel = (name, more) => named(name, new ChannelDriver(harness, world.addChannel(name, more)));
  const open = async (name, prompt, more) =>
    named(name, await harness.general.open(prompt, { project: "site", ...more }));
  const idle = async (name, more) => {
    const thread = await open(name, `hello ${name}`, more);
    await thread.waitForIdle(/^Read: hello/);
    return thread;
  };
  const running = async (name) => {
    const thread = await open(name, "$ sleep 600");
    await thread.shows(/^\*\*Working[^]*sleep 600/);
    return thread;
  };
  const wrote = (isSought) => eventually(async () => (await (await fetch(`${edgeUrl}/written`)).json()).some(isSought));
  const stored = (tbl, text) => wrote((row) => row.tbl === tbl && JSON.stringify(row).includes(text));
  const faults = [];
  discord.intercept = (call, serve) => (faults.find(({ applies }) => applies(call))?.respond ?? serve)(serve);
  const fail = (method, path, respond = outage, when = () => true) =>
    faults.push({ respond, applies: (call) => call.method === method && call.path === path && when(call.body) });

  // The desktop begins to shut down with a dialog open, and then loses its network.
  const openDialog = await idle("openDialog", { project: "notes" });
  await openDialog.run("confirm");
  await openDialog.shows(/Are you sure/);
  process.kill(desktop.worker.pid, "SIGTERM");
  await stored("cells", "isDraining");
  await desktop.network.stop();

  // The laptop's worker crashes once with a steer in hand, and Discord limits one of the posts that follow.
  const crashed = await running("crashed");
  const lost = await crashed.command("pi", { prompt: "survive the crash" });
  await wrote(({ key, value }) => key === lost.id && value.state?.taken);
  let limits = 0;
  const limit = () => Response.json({ message: "Slow down", retry_after: 0.1, global: false }, { status: 429 });
  fail("POST", `/channels/${crashed.id}/messages`, limit, () => limits++ === 0);
  killWorker();
  await crashed.waitForIdle(/^Read: [^]*survive the crash/);

  // Threads at rest, whose state is mostly in the home.
  const history = await idle("history");
  await history.command("clear");
  await history.ask("$ echo draft > draft.txt");
  const password = history.write("the password is swordfish");
  await history.waitForIdle(/^Read: the password/);
  world.rewrite(password, "the password is tuna");
  await history.shows(/already read this/);
  await history.outcome("model", { name: "scripted/thinker" });
  await history.outcome("thinking", { level: "high" });
  await history.outcome("cap", { dollars: 7 });

  const worktree = await idle("worktree", { worktree: true });
  await worktree.command("fork");
  const [, forkId] = /<#(\d+)>/.exec((await worktree.shows(/^Forked into/)).content);
  await named("worktreeFork", new ChannelDriver(harness, world.channel(forkId))).waitForIdle(/^pi last said/);

  const untrusted = await open("untrusted", "one", { project: "plugin" });
  await untrusted.press(await untrusted.shows(/Trust plugin/), "Not now");
  await untrusted.waitForIdle(/^Read: one/);

  const allowed = await open("allowed", "$ echo one", { project: "guarded" });
  await allowed.press(await allowed.shows(/May pi use/), "Allow for this thread");
  await allowed.waitForIdle(/^Output: one/);

  const dm = named("dm", new ChannelDriver(harness, world.dmWith(world.owner.id)));
  await dm.command("pi", { prompt: "hello dm", project: "site" });
  await dm.waitForIdle(/^Read: hello dm/);
  dm.channel.denied.add("react");
  dm.write("in private");
  await dm.shows(/cannot mark messages/);
  await dm.waitForIdle(/^Read: in private/);

  // Messages that were handed back. Discord refuses the words of one receipt.
  const returned = await running("returned");
  const receipt = await returned.say("run me later", "queue");
  await returned.command("stop");
  await returned.becomes(receipt, /Returned unread/);
  await returned.waitForIdle(/Stopped/);
  await returned.outcome("model", { name: "no such" });
  const autoMod = () => Response.json({ message: "Blocked by AutoMod", code: 200_000 }, { status: 400 });
  faults.push({ respond: autoMod, applies: ({ body }) => /forbidden word[^]*Failed/.test(body?.content) });
  await returned.command("model", { name: "forbidden word" });
  await returned.shows(/Discord refused a message/);

  // Dialogs on the laptop, whose worker the test replaces.
  await (await open("lostDialog", "$ echo never", { project: "guarded" })).shows(/May pi use/);
  const answered = await idle("answeredDialog");
  await answered.run("confirm");
  const answeredQuestion = await answered.shows(/Are you sure/);

  // Posts that Discord does not have, and one that it has without the edge knowing.
  const unsent = await idle("unsent");
  fail("POST", `/channels/${unsent.id}/messages`, outage, ({ content }) => !content.startsWith("**Working"));
  await unsent.say("send README.md");
  await stored("posts", "Output: Sent");
  const unconfirmed = await idle("unconfirmed");
  const loseResponse = (serve) => serve().then(outage);
  fail("POST", `/channels/${unconfirmed.id}/messages`, loseResponse, ({ content }) => content.startsWith("Read"));
  await unconfirmed.say("only once");
  await unconfirmed.shows(/^Read: only once/);

  const locked = await idle("locked");
  const lock = (serve) => {
    locked.channel.state = "locked";
    return serve();
  };
  fail("POST", `/channels/${locked.id}/messages`, lock, ({ content }) => content.startsWith("Read"));
  await locked.say("held back");
  await dm.shows(/is locked/);

  // A machine that never connects, and one that was revoked.
  for (const name of ["server", "retired"]) await joinMachine(name, await pairingCode(harness));
  const revoked = await open("revoked", "for the retired one", { project: "retired-project" });
  const cleared = await open("cleared", "for the retired one too", { project: "retired-project" });
  for (const thread of [revoked, cleared]) await thread.shows(/Waiting for .*retired/);
  await harness.general.command("machine revoke", { name: "retired" });
  for (const thread of [revoked, cleared]) await thread.shows(/machine.* was revoked\. Use/);
  await cleared.command("clear");
  const orphaned = await open("orphaned", "for the server", { project: "server-project" });
  orphaned.write("also for the server");
  await orphaned.shows(/Your messages are stored/);
  const unusedCode = await pairingCode(harness);
  const picked = harness.general.write("the build is red", { by: FRIEND, files: [file("log.txt", "error 7\n")] });
  const openForm = (await client.send(client.messageCommand(world.owner, "Ask pi", picked))).callback.data;

  const triggers = await addTriggers(newChannel);

  // First messages whose threads are not open yet.
  const noStarter = newChannel("noStarter");
  fail("POST", `/channels/${noStarter.id}/messages`);
  const noThread = newChannel("noThread");
  faults.push({
    respond: outage,
    applies: ({ path }) => new RegExp(`^/channels/${noThread.id}/.*/threads$`).test(path),
  });
  await noThread.command("pi", { prompt: "the thread is not made", project: "site" });
  await stored("inbox", "the thread is not made");
  const forum = newChannel("forum", { type: ChannelType.GuildForum });
  const forumPost = named(
    "forumPost",
    new ChannelDriver(harness, world.post(forum.channel, world.owner, "a task", "hello")),
  );
  await forumPost.command("pi", { prompt: "in the forum", project: "site" });
  await forumPost.waitForIdle(/^Read: in the forum/);
  await forumPost.command("fork");
  await forumPost.shows(/^Forked into/);

  await wrote(({ tbl, value }) => tbl === "dialogs" && value.offlineMachine);
  const [busy, edited, stopping] = [await running("busy"), await running("edited"), await running("stopping")];
  const steer = await busy.command("pi", { prompt: "1 taken" });
  await wrote(({ key, value }) => key === steer.id && value.state?.taken);
  world.linkLifeMs = 60_000;
  const typo = edited.write("a tpyo", { files: [file("soon.txt", "expires soon\n")] });
  await wrote(({ key, value }) => key === typo.id && value.state?.taken);
  world.linkLifeMs = 24 * 60 * 60_000;
  const [forking, relayed, deleted] = [await idle("forking"), await idle("relayed"), await idle("deleted")];
  const gap = named("gap", harness.newThread());

  // From here on, the edge hears nothing from the laptop, but for one /fork.
  network.isDropped = (socket, from) => from === "worker" && socket !== forking.id;
  await busy.say("2 submitted");
  await client.send(client.command(world.owner, busy.channel, "pi", { prompt: "3 slash" }, file("a.txt", "A\n")));
  const replyTo = await busy.shows(/1 taken/);
  busy.write("4 plain", { replyTo, files: [file("b.txt", "B\n")] });
  await stored("inbox", "4 plain");
  const quoted = busy.write("<@43> look at this", { by: FRIEND });
  await busy.fillIn(await client.send(client.messageCommand(world.owner, "Ask pi", quoted)), "5 quote");
  await busy.run("review", "6");
  await busy.command("pi", { prompt: "7 friend" }, FRIEND);
  await busy.command("cap", { dollars: 3 });
  await busy.say("8 queued", "queue");
  world.rewrite(typo, "a typo");
  await stored("inbox", '"change"');
  await stopping.say("never read");
  await stopping.command("stop");
  await answered.press(answeredQuestion, "No");
  fail("GET", `/channels/${gap.id}/messages`);
  await gap.command("pi", { prompt: "before the gap", project: "site" });
  await stored("backfills", gap.id);
  gap.write("in the gap");
  await stored("queue", "in the gap");

  // From here on, the Durable Objects cannot reach one another.
  await fetch(`${edgeUrl}/partition`);
  await forking.command("fork", { prompt: "in the fork" });
  await stored("forks", "in the fork");
  await harness.general.command("machine revoke", { name: "server" });
  await stored("revocations", orphaned.id);
  await newChannel("notHandedOver").command("pi", { prompt: "the Thread is not told", project: "site" });
  await wrote(
    ({ tbl, value }) => tbl === "openings" && value.threadId && value.opening.firstMessage.text.endsWith("not told"),
  );
  await noStarter.command("pi", { prompt: "the starter is not posted", project: "site" });
  world.rewrite(relayed.write("by the Gatewya"), "by the Gateway");
  world.remove(relayed.write("withdrawn"));
  world.deleteThread(deleted.channel);
  await stored("queue", "thread-delete");
  return { channels, unusedCode, openForm, triggers };
}

/** Adds schedules and a hook, each in a channel of its own, for a git project with default settings. */
async function addTriggers(newChannel) {
  const repeating = newChannel("repeatingSchedule");
  const { schedule } = await addSchedule(repeating, "every 30m", "check the links", { project: "site" });
  await runNow(repeating, schedule);
  await listShows(repeating, "schedule", /✓ reported/);

  const hooked = newChannel("hook");
  const { reply, secret, post } = await addHook(hooked, "look at the push", { project: "site" });
  await post({ ref: "before the upgrade" });
  await listShows(hooked, "hook", /✓ reported/);

  // This one comes due during the upgrade.
  await addSchedule(newChannel("dueSchedule"), "in 4m", "write the report", { project: "site" });
  return { schedule, hook: { path: /\/hooks\/\w+/.exec(reply.content)[0], secret } };
}
