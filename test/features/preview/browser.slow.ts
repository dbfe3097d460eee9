// Previews in Chromium, of servers in the sandbox, through a stand-in tunnel that gives all of them the same host.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { launchChromium } from "../../support/chromium.ts";
import { eventually } from "../../support/basics.ts";
import { filesWith } from "../../support/operations.ts";
import { ROOT } from "../../support/program.ts";
import { DEFAULTS, useDefaultProjects } from "../../support/projects.ts";
import { NEEDS_BUBBLEWRAP } from "../../support/sandbox.ts";
import { installTunnels } from "./tunnels.ts";
import { linksIn, serverCommand } from "./visitor.ts";

const MODULES = join(ROOT, "node_modules");
const VITE_FILES = {
  "index.html": '<!doctype html><h1></h1><script type="module" src="/src/main.js"></script>',
  "src/main.js": 'document.querySelector("h1").textContent = "First";\nimport.meta.hot.accept();\n',
};
/** It lets any origin read it, and answers with its name and the cookies that it got. `?set=` makes it set one. */
const SERVER = `
  const server = require("http").createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://localhost");
    response.setHeader("set-cookie", searchParams.getAll("set"));
    response.setHeader("access-control-allow-origin", request.headers.origin ?? "*");
    response.setHeader("access-control-allow-credentials", "true");
    response.setHeader("content-type", pathname.endsWith(".js") ? "text/javascript" : "text/plain");
    response.end(pathname.endsWith(".js") ? "self.loaded = true" : process.argv[2] + ": " + (request.headers.cookie ?? "no cookies"));
  });
  new (require(${JSON.stringify(join(MODULES, "ws"))}).WebSocketServer)({ server });
  server.listen(3000, "127.0.0.1");`;

const tunnels = installTunnels();
const sandbox = NEEDS_BUBBLEWRAP.skip ? undefined : { ...DEFAULTS.sandbox, read: [MODULES] };
const { system, start } = await useDefaultProjects(
  { site: { files: VITE_FILES, sandbox }, api: { files: { "server.cjs": SERVER }, sandbox } },
  { env: tunnels.env, tunnel: "other-tunnel --to {port}" },
);
const browser = await launchChromium();
after(() => browser.close());

/** Opens a thread that runs the command in the background, and presses the button that it gets. */
async function serve(project, command) {
  const thread = await start(project, `${command} > /dev/null 2>&1 &`);
  const { original: reply } = await thread.press(await thread.shows(/^\*\*A server is listening/), "Open preview");
  const [tunnel, local] = await linksIn(thread, reply);
  assert.ok(local, reply.content);
  return { thread, tunnel, local };
}

async function open(context, link) {
  const page = await context.newPage();
  await page.goto(link, { waitUntil: "commit" });
  await page.waitForURL(new URL("/", link).href);
  return page;
}

test("real Vite shows an edit by pi without a reload, and the link's secret is stored nowhere", async () => {
  const { thread, tunnel } = await serve("site", `node '${join(MODULES, "vite/bin/vite.js")}'`);
  const context = await browser.newContext();
  const isConnected = context.waitForEvent("console", (message) => message.text() === "[vite] connected.");
  const page = await open(context, tunnel);
  await Promise.all([isConnected, page.getByRole("heading", { name: "First" }).waitFor()]);
  await page.evaluate(() => (window.wasNotReloaded = true));

  const edit = { name: "edit", args: { path: "src/main.js", edits: [{ oldText: "First", newText: "Second" }] } };
  const replies = [{ tools: [edit] }, { text: "Output: edited" }];
  system.script = () => replies.shift();
  await thread.ask("change the heading");
  await page.getByRole("heading", { name: "Second" }).waitFor();
  assert.equal(await page.evaluate(() => window.wasNotReloaded), true);

  const secret = new URL(tunnel).hash.slice(1);
  assert.match(tunnels.requests(), /GET \/src\/main\.js/);
  assert.ok(!tunnels.requests().includes(secret));
  const stored = (text) => ["edge", "sessions"].flatMap((name) => filesWith(join(system.home, name), text));
  assert.deepEqual([stored("change the heading").length > 0, stored(secret)], [true, []]);
  await context.close();
});

let pair;
const twoThreads = () => (pair ??= Promise.all(["A", "B"].map((name) => serve("api", `node server.cjs ${name}`))));
const get = (page, path) => page.evaluate(async (url) => (await fetch(url)).text(), path);
const setCookie = (page, cookie) => get(page, `/?set=${encodeURIComponent(cookie)}`);

for (const kind of ["tunnel", "local"]) {
  test(`two threads both use port 3000, and neither can use the other's ${kind} link`, NEEDS_BUBBLEWRAP, async () => {
    const [linkA, linkB] = (await twoThreads()).map((links) => links[kind]);
    const context = await browser.newContext();
    const [a, b] = [await open(context, linkA), await open(context, linkB)];
    assert.deepEqual([await get(a, "/"), await get(b, "/")], ["A: no cookies", "B: no cookies"]);

    await setCookie(a, "session=of-a; HttpOnly; Path=/; Domain=localhost");
    await setCookie(b, "session=of-b; HttpOnly; Path=/");
    assert.deepEqual([await get(a, "/"), await get(b, "/")], ["A: session=of-a", "B: session=of-b"]);
    assert.equal(await b.evaluate(() => document.cookie), "");

    // Even with the names of A's cookies, B can replace none of them.
    for (const { name } of await context.cookies(linkA)) {
      await b.evaluate((each) => (document.cookie = `${each}=replaced; Path=/`), name);
      await setCookie(b, `${name}=replaced; Path=/`);
    }
    assert.equal(await get(a, "/"), "A: session=of-a");

    const tryAll = (origin) => {
      const outcome = (target, success) =>
        new Promise((resolve) => {
          target.addEventListener(success, () => resolve(true));
          target.addEventListener("error", () => resolve(false));
        });
      const script = Object.assign(document.createElement("script"), { src: `${origin}/a.js` });
      document.head.append(script);
      return Promise.all([
        fetch(origin, { credentials: "include" }).then(
          ({ ok }) => ok,
          () => false,
        ),
        outcome(script, "load"),
        outcome(new WebSocket(origin.replace("http", "ws")), "open"),
      ]);
    };
    const { origin } = new URL(linkA);
    assert.deepEqual(await a.evaluate(tryAll, origin), [true, true, true]);
    assert.deepEqual(await b.evaluate(tryAll, origin), [false, false, false]);

    // This is how Express logs a person out.
    await setCookie(a, "session=; Path=/; Expires=Thu, 01 Jan 1970 00:00:00 GMT");
    assert.deepEqual([await get(a, "/"), await get(b, "/")], ["A: no cookies", "B: session=of-b"]);
    await context.close();
  });
}

test("on the machine itself, previews do not share the cookies of their scripts either", NEEDS_BUBBLEWRAP, async () => {
  const [{ local: linkA }, { local: linkB }] = await twoThreads();
  const context = await browser.newContext();
  const [a, b] = [await open(context, linkA), await open(context, linkB)];
  await setCookie(a, "csrf=of-a; Path=/");
  await a.evaluate(() => (document.cookie = "wide=of-a; Domain=localhost"));
  assert.equal(await a.evaluate(() => document.cookie), "csrf=of-a");
  assert.deepEqual([await get(a, "/"), await get(b, "/")], ["A: csrf=of-a", "B: no cookies"]);
  await context.close();
});

test("a link opens again, a wrong one says why not, and no service worker is installed", NEEDS_BUBBLEWRAP, async () => {
  const [{ tunnel }] = await twoThreads();
  const context = await browser.newContext();
  const page = await context.newPage();
  await page.goto(tunnel.slice(0, -1));
  await page.getByText("This preview needs a link that has not expired").waitFor();
  const app = await open(context, tunnel);
  const register = () => window.navigator.serviceWorker.register("/worker.js").then(() => "installed", String);
  assert.match(await app.evaluate(register), /403/);
  await context.close();
});

test(
  "a command that has not ended gets no button, and a server that a plan starts no link",
  NEEDS_BUBBLEWRAP,
  async () => {
    const thread = await start("api", "true");
    async function ask(port) {
      const { original: reply } = await thread.command("preview", { port });
      await thread.becomes(reply, /port/);
      return reply.content;
    }
    await thread.command("sh", { command: "node server.cjs C" });
    await eventually(async () => (await ask(3000)).startsWith("**Preview"));
    await thread.say(`$ ${serverCommand("background", 3001)}`);
    await thread.shows(/^\*\*Done[^]*mkfifo/);
    await thread.shows(/^\*\*A server is listening\.\*\*\nPort 3001: .*$/);
    assert.equal(thread.count(/(is|are) listening/), 1);

    const [isListening, canFinish] = [Promise.withResolvers(), Promise.withResolvers()];
    const replies = [{ tools: [{ name: "bash", args: { command: serverCommand("plan", 3002) } }] }];
    system.script = ({ messages }) => replies.shift() ?? (isListening.resolve(messages.at(-1).text), canFinish.promise);
    await thread.command("pi", { prompt: "look around", plan: true });
    assert.match(await isListening.promise, /^port 3002/);
    assert.match(await ask(3002), /^No process of this thread listens on port 3002/);
    canFinish.resolve({ text: "The plan" });
    await thread.shows(/The plan/);
  },
);
