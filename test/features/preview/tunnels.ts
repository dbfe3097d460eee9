// Puts stand-ins for the tunnels at the front of a PATH, so that no test can start a real one.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";

export function installTunnels() {
  const folder = mkdtempSync(join(tmpdir(), "tiller-tunnels-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  const program = `'${process.execPath}' --experimental-strip-types --no-warnings '${join(import.meta.dirname, "stand-in-tunnel.ts")}'`;
  for (const name of ["cloudflared", "tailscale", "other-tunnel"])
    writeFileSync(join(folder, name), `#!/bin/sh\nexec ${program} '${folder}' ${name} "$@"\n`, { mode: 0o755 });
  for (const name of ["mode", "starts", "requests"]) writeFileSync(join(folder, name), "");
  const read = (name) => readFileSync(join(folder, name), "utf8");
  return {
    env: { PATH: folder + delimiter + process.env.PATH },
    setMode: (mode) => writeFileSync(join(folder, "mode"), mode),
    /** Each start so far, as `{ pid, name, args, port }`. */
    starts: () =>
      read("starts")
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    /** The first line of each request, which is what a tunnel would log. */
    requests: () => read("requests"),
  };
}
