// A program that stands in for cloudflared, tailscale and any other tunnel. It forwards a port of 127.0.0.1, so all
// previews share one host, as they do under tailscale. Its arguments are its folder, the name that it was called by,
// and that program's own. The file `mode` in the folder makes it `fail`, or `wait` until the file has changed.
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

const [folder, name, ...args] = process.argv.slice(2);
const mode = () => readFileSync(join(folder, "mode"), "utf8");
const port = Number(/\d+$/.exec(args.at(-1)));
appendFileSync(join(folder, "starts"), `${JSON.stringify({ pid: process.pid, name, args, port })}\n`);
if (mode() === "fail") {
  console.error('failed to request quick Tunnel: Post "https://api.tunnel.invalid/tunnel": no such host');
  process.exit(1);
}

// The real programs also end with code 0 when they are told to stop.
process.on("SIGTERM", () => process.exit(0));

const server = createServer((socket) => {
  socket.on("data", (chunk) =>
    appendFileSync(
      join(folder, "requests"),
      chunk
        .toString()
        .match(/^(GET|POST) .*/gm)
        ?.join("\n") ?? "",
    ),
  );
  pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}`;
if (name === "cloudflared") console.error(`INF See the terms (https://tunnel.invalid/terms/).\nINF |  ${url}  |`);
while (mode() === "wait") await sleep(20);
if (name === "cloudflared") console.error("INF Registered tunnel connection connIndex=0");
else console.log(`Forwarding to http://127.0.0.1:${port}\nAvailable at:\n\n${url}/`);
