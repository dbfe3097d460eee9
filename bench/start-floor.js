// The floor of a start is two of these processes: one starts Miniflare with an empty Worker, and the other loads pi.
// It is JavaScript, because Node would otherwise spend time on removing types.
import { enableCompileCache } from "node:module";

enableCompileCache();
if (process.argv[2] === "pi") {
  await import(new URL("bundle/index.js", import.meta.resolve("@earendil-works/pi-coding-agent")).href);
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
