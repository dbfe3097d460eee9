// The floor of a start: tiller's processes, with none of its code. One starts Miniflare with an empty Worker. Beside it a
// supervisor starts a third, which loads pi and its models. This is JavaScript, so that Node has no types to remove.
import { fork } from "node:child_process";
import { once } from "node:events";
import { enableCompileCache } from "node:module";

enableCompileCache();
if (process.argv[2] === "pi") {
  /** @type {typeof import("@earendil-works/pi-coding-agent")} */
  const pi = await import(new URL("bundle/index.js", import.meta.resolve("@earendil-works/pi-coding-agent")).href);
  await pi.createAgentSessionServices({ cwd: process.env.HOME ?? "" });
  process.send?.("ready");
} else if (process.argv[2] === "supervisor") {
  await once(fork(import.meta.filename, ["pi"]), "message");
  process.send?.("ready");
} else {
  const { convertV4MiniflareOptions, Miniflare } = await import("miniflare");
  const script = "export default { fetch: () => new Response() };";
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({ script, modules: true, cf: false, telemetry: { enabled: false } }),
  );
  await miniflare.dispatchFetch("http://localhost/");
  process.send?.("ready");
  await miniflare.dispose();
}
process.disconnect?.();
