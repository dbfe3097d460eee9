// Breaks each assumption of `tiller doctor --live` in turn. The check must report that one, and no other.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ASSUMPTIONS } from "../../../src/features/live-check/cli/assumptions.ts";
import { useSystem } from "../../support/system.ts";
import { assertCleanedUp, assertFailures, runCheck, startCheck } from "./harness.ts";

const system = await useSystem();
const { discord } = system;
const { world, client, gateway } = discord;
/** For the cases in which a wait runs out. */
const SECONDS = 8;

const refusal = (status, code, message) => () => Response.json({ code, message }, { status });
const noContent = () => new Response(null, { status: 204 });
const altered = (alter) => async (serve) => Response.json(alter(await (await serve()).json()));

/** Replaces the response to each call whose "METHOD PATH BODY" matches. */
function respond(pattern, replace) {
  discord.intercept = ({ method, path, body }, serve) =>
    pattern.test(`${method} ${path} ${JSON.stringify(body) ?? ""}`) ? replace(serve) : serve();
}

function change(context, object, values) {
  const before = Object.fromEntries(Object.keys(values).map((key) => [key, object[key]]));
  context.after(() => Object.assign(object, before));
  Object.assign(object, values);
}

/** Denies the bot an action in the next thread that is created. */
function denyInThread(action) {
  respond(/^POST \S+\/threads /, async (serve) => {
    const response = await serve();
    [...world.channels.values()].at(-1).denied.add(action);
    return response;
  });
}

/** Passes each Gateway event through `filter`, which drops it by returning null. */
function filterEvents(context, filter) {
  const dispatch = gateway.dispatch.bind(gateway);
  context.mock.method(gateway, "dispatch", (name, data, intent) => {
    const kept = name === "MESSAGE_CREATE" ? filter(data(true)) : data(true);
    if (kept) dispatch(name, () => kept, intent);
  });
}

/** Each case is a description, the expected failures, how to break it, and the time limit if that matters. */
const CASES = [
  [
    "Cloudflare's address is banned",
    { channel: /limiting the edge for 7 s.*DISCORD_API_URL/ },
    () =>
      respond(
        /^GET \/channels\/\d+ /,
        () => new Response("error code: 1015", { status: 429, headers: { "retry-after": "7" } }),
      ),
  ],
  [
    "Discord has server errors",
    { channel: /did not answer/ },
    () => respond(/^GET \/channels\/\d+ /, refusal(502, 0, "Bad Gateway")),
  ],
  [
    "the channel is private",
    { channel: /50001.*"View Channels"/ },
    () => respond(/^GET \/channels\/\d+ /, refusal(403, 50001, "Missing Access")),
  ],
  [
    "a member has no roles",
    { lookups: /"member" call has an unexpected roles/ },
    () =>
      respond(
        /\/members\//,
        altered(({ user }) => ({ user })),
      ),
  ],
  ["DMs are refused", { dm: /40003/ }, () => respond(/@me\/channels/, refusal(400, 40003, "Too fast"))],
  ["the bot may not post", { starter: /"Send Messages" in/ }, (_context, channel) => channel.denied.add("send")],
  [
    "the bot may not create threads",
    { thread: /"Create Public Threads"/ },
    (_context, channel) => channel.denied.add("threads"),
  ],
  [
    "a thread has an id of its own",
    { thread: /another id/ },
    (_context, channel) =>
      respond(/^POST \S+\/threads /, () =>
        Response.json({ id: world.addChannel("thread", { type: 11, parentId: channel.id }).id }),
      ),
  ],
  [
    "a duplicate thread has another code",
    { duplicate: /code 50035, and not 160004/ },
    () =>
      respond(/^POST \S+\/threads /, async (serve) => {
        const response = await serve();
        return response.ok ? response : refusal(400, 50035, "Invalid")();
      }),
  ],
  ["the bot may not post in threads", { post: /"Send Messages in Threads"/ }, () => denyInThread("send")],
  [
    "a menu is dropped",
    { components: /kept 1 of/ },
    () =>
      respond(
        /^POST .*A menu/,
        altered((message) => ({ ...message, components: message.components.slice(1) })),
      ),
  ],
  ["nonces are ignored", { nonce: /posted it twice/ }, (context) => change(context, world, { nonceLifeMs: 0 })],
  [
    "the echo has no nonce",
    { echo: /did not arrive in 8 s/ },
    (context) => filterEvents(context, (message) => ({ ...message, nonce: undefined })),
    SECONDS,
  ],
  [
    "a missing message has another code",
    { fetch: /not 10008/ },
    () => respond(/^GET \S+\/messages\/1 /, refusal(404, 0, "Not Found")),
  ],
  [
    "an edit keeps the components",
    { edit: /old components/ },
    () =>
      respond(
        /^PATCH .*was edited/,
        altered((message) => ({ ...message, components: [{ components: [] }] })),
      ),
  ],
  ["the bot may not react", { react: /"Add Reactions"/ }, () => denyInThread("react")],
  ["a reaction is not removed", { react: /reaction stayed/ }, () => respond(/^DELETE .*\/reactions\//, noContent)],
  [
    "a reply loses its reference",
    { reply: /ordinary message/ },
    () =>
      respond(
        /^POST .*This is a reply/,
        altered((message) => ({ ...message, referenced_message: undefined })),
      ),
  ],
  [
    "the history is empty",
    { history: /"Read Message History"/ },
    () => respond(/^GET \S+\/messages $/, () => Response.json([])),
  ],
  ["the bot may not attach files", { upload: /"Attach Files"/ }, () => denyInThread("attach")],
  [
    "a file's link is refused",
    { download: /answered 404/ },
    (context) => change(context, world, { linkLifeMs: -5_000 }),
  ],
  [
    "a file is changed",
    { download: /3 bytes that arrived/ },
    (context) => {
      const attach = world.attach.bind(world);
      context.mock.method(world, "attach", ({ name }) => attach({ name, bytes: Uint8Array.of(1, 2, 3) }));
    },
  ],
  ["the bot may not rename its thread", { rename: /"Manage Threads"/ }, () => denyInThread("rename")],
  [
    "the model refuses, and quotes a key",
    { task: /^It did not succeed: .*Incorrect API key \[hidden\]\. See \[address\]/ },
    () =>
      (system.script = () => ({
        status: 400,
        error: "Incorrect API key sk-proj-ab12************wxyz. See https://model.example/org-7",
      })),
  ],
  [
    "the model never answers",
    { task: /not ended after 8 s. pi was still waiting/ },
    () => (system.script = () => new Promise(() => {})),
    SECONDS,
  ],
  [
    "the answer is lost",
    { answer: /not there after 8 s/ },
    () => respond(/^POST .*"Read: This is/, () => Response.json({ id: world.newId() })),
    SECONDS,
  ],
  [
    "presses go to another endpoint",
    { button: /No press was seen in 8 s/ },
    (context) => change(context, client, { endpoint: `${discord.url}/elsewhere` }),
    SECONDS,
  ],
  [
    "a late edit is refused",
    { late: /^The edit did not/ },
    () => respond(/^PATCH \/webhooks/, refusal(404, 10015, "Unknown Webhook")),
    SECONDS,
  ],
  [
    "a follow-up is refused",
    { late: /^The follow-up did not/ },
    () => respond(/^POST \/webhooks/, refusal(404, 10015, "Unknown Webhook")),
    SECONDS,
  ],
  [
    "the Gateway leaves out people's messages",
    { message: /edge did not act on it/ },
    (context) => filterEvents(context, (message) => (message.author.bot ? message : null)),
    SECONDS,
  ],
  [
    "the thread cannot be archived",
    { cleanup: /Missing Permissions.*by hand/ },
    () => respond(/"archived"/, refusal(403, 50013, "Missing Permissions")),
  ],
  [
    "Message Content is off",
    { content: /Message Content is off/ },
    async () => {
      world.hasContentIntent = false;
      gateway.invalidateSessions();
      await system.setTimeouts({ identifySpacingMs: 0 });
      await system.changeSettings({});
    },
  ],
];

test("every assumption has a case", () => {
  // live-check.slow.ts has the edge that is too old, and the one that is down.
  const broken = new Set(["edge", ...CASES.flatMap(([, expected]) => Object.keys(expected))]);
  assert.deepEqual(broken, new Set(Object.keys(ASSUMPTIONS)));
});

test("a short rate limit and a lost response are no failure", async () => {
  const failures = [
    () => Response.json({ message: "You are being rate limited.", retry_after: 0.2, global: false }, { status: 429 }),
    async (serve) => serve().then(refusal(502, 0, "Bad Gateway")),
  ];
  respond(/^POST .*is checking this bot/, (serve) => failures.shift()?.(serve) ?? serve());
  const result = await runCheck(system);
  assert.deepEqual([result.failed, failures], [{}, []]);
  assertCleanedUp(result);
});

test("a clean-up that Discord does not answer is left to the next run", async () => {
  respond(/^DELETE \/channels\/\d+ /, refusal(503, 0, "Unavailable"));
  const first = await runCheck(system);
  assertFailures(first, { cleanup: /the next run tries again/ });
  discord.intercept = null;
  await startCheck(system, { channel: { id: "1" } }).report();
  assertCleanedUp(first);
});

for (const [description, expected, breakIt, seconds] of CASES) {
  test(`${Object.keys(expected).join()}: ${description}`, async (context) => {
    const { channel } = system.newChannel();
    await breakIt(context, channel);
    const result = await runCheck(system, { channel, seconds });
    assertFailures(result, expected);
    if (!expected.cleanup) assertCleanedUp(result);
  });
}
