import assert from "node:assert/strict";
import { test } from "node:test";
import { MessageFlags } from "discord-api-types/v10";
import { eventually } from "../../support/basics.ts";
import { sharedThread } from "../system.ts";
import { enter, isClosed, linksIn, send, startServer } from "./visitor.ts";

test("a background server gets a button, whose private link reaches it until it ends", async () => {
  const { thread } = await sharedThread();
  const { port, pid } = await startServer(thread, "the app");
  const post = await thread.shows(new RegExp(`^\\*\\*A server is listening\\.\\*\\*\nPort ${port}: \`node -e`));

  const { original: reply } = await thread.press(post, "Open preview");
  const [link] = await linksIn(thread, reply);
  assert.ok(reply.flags & MessageFlags.Ephemeral);
  const visitor = await enter(link);
  // A page of a development server loads many modules at once.
  const paths = Array.from({ length: 100 }, (_, number) => `/src/${number}.js?v=1`);
  const bodies = await Promise.all(paths.map(async (path) => (await visitor.get(path)).body));
  assert.deepEqual(
    bodies,
    paths.map((path) => `the app ${path}`),
  );
  assert.equal((await send(visitor.origin)).status, 403);

  await thread.ask(`$ kill ${pid}`);
  await eventually(() => isClosed(link));
});
