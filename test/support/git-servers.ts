// A git host on loopback: http with a password and Git LFS, and ssh with a key. Both serve the same bare repositories.
import { spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdirSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { listen } from "../../src/playground/loopback.ts";
import { writeFiles } from "./repo.ts";

const LFS_HEADERS = { "content-type": "application/vnd.git-lfs+json" };

/** Serves the repositories in `folder` to those in `passwords`, which maps each user's name to a password. */
export async function startHttpServer(folder, passwords) {
  const host = {
    /** The content of each LFS object, by its SHA-256. */
    lfsObjects: new Map(),
    /** Every request, as `{ method, path, user }`. `user` is null if the request was refused. */
    requests: [],
    /** What the ssh server gives to git-lfs in place of a password. */
    lfsToken: `Bearer ${randomUUID()}`,
  };
  const users = new Map([
    ...Object.entries(passwords).map(([name, password]) => [`Basic ${btoa(`${name}:${password}`)}`, name]),
    [host.lfsToken, "ssh"],
  ]);
  const server = await listen((request) => {
    const { pathname, search } = new URL(request.url);
    const user = users.get(request.headers.get("authorization")) ?? null;
    host.requests.push({ method: request.method, path: pathname + search, user });
    if (user === null) return new Response("", { status: 401, headers: { "www-authenticate": 'Basic realm="git"' } });
    return pathname.includes("/info/lfs/") ? serveLfs(request, host) : serveGit(request, folder, user);
  });
  return Object.assign(host, server);
}

/** Runs `git http-backend`, which is a CGI program. */
async function serveGit(request, folder, user) {
  const { pathname, search } = new URL(request.url);
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    GIT_PROJECT_ROOT: folder,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROTOCOL: request.headers.get("git-protocol") ?? "",
    REMOTE_USER: user,
    REQUEST_METHOD: request.method,
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    CONTENT_TYPE: request.headers.get("content-type") ?? "",
    HTTP_CONTENT_ENCODING: request.headers.get("content-encoding") ?? "",
  };
  const input = new Uint8Array(await request.arrayBuffer());
  const options = { env, extendEnv: false, input, encoding: "buffer", stripFinalNewline: false, reject: false };
  const output = Buffer.from((await execa("git", ["http-backend"], options)).stdout);
  const end = output.indexOf("\r\n\r\n");
  const lines = output.toString("utf8", 0, end).split("\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
  return new Response(output.subarray(end + 4), { status: Number.parseInt(Status), headers });
}

async function serveLfs(request, { lfsObjects, lfsToken }) {
  const [base, route] = request.url.split("/info/lfs/");
  if (route === "locks/verify") return Response.json({ ours: [], theirs: [] }, { headers: LFS_HEADERS });
  if (route === "objects/batch") {
    const { operation, objects } = await request.json();
    const header = request.headers.get("authorization") === lfsToken ? { Authorization: lfsToken } : {};
    const describe = ({ oid, size }) => {
      const actions = { [operation]: { href: `${base}/info/lfs/objects/${oid}`, header } };
      if (operation === "upload") return { oid, size, ...(!lfsObjects.has(oid) && { actions }) };
      return {
        oid,
        size,
        ...(lfsObjects.has(oid) ? { actions } : { error: { code: 404, message: "No such object" } }),
      };
    };
    return Response.json({ objects: objects.map(describe) }, { headers: LFS_HEADERS });
  }
  const oid = route.replace("objects/", "");
  if (request.method !== "PUT") return new Response(lfsObjects.get(oid), { status: lfsObjects.has(oid) ? 200 : 404 });
  const content = Buffer.from(await request.arrayBuffer());
  if (createHash("sha256").update(content).digest("hex") !== oid) return new Response("", { status: 422 });
  lfsObjects.set(oid, content);
  return new Response();
}

export async function makeSshKey(file) {
  await execa("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "", "-f", file]);
}

/**
 * Lets the holder of the key in `publicKeyFile` log in as the current user. Each connection gets an sshd of its own, as
 * under inetd, so the port is known and open at once. The host's public key is `host_key.pub` in `folder`.
 */
export async function startSshServer(folder, publicKeyFile, http) {
  const lfsLogin = { href: `${http.url}/%s/info/lfs`, header: { Authorization: http.lfsToken } };
  writeFiles(folder, {
    "bin/git-lfs-authenticate": `#!/bin/sh\nprintf '${JSON.stringify(lfsLogin)}' "$(basename "$1")"\n`,
    sshd_config: `
      HostKey "${folder}/host_key"
      AuthorizedKeysFile "${publicKeyFile}"
      AuthenticationMethods publickey
      KexAlgorithms curve25519-sha256
      StrictModes no
      UsePAM no
      PermitUserRC no
      DisableForwarding yes
      AcceptEnv GIT_PROTOCOL
      SetEnv "HOME=${folder}" "PATH=${folder}/bin:${process.env.PATH}"\n`,
  });
  chmodSync(join(folder, "bin/git-lfs-authenticate"), 0o755);
  await makeSshKey(join(folder, "host_key"));
  // As root, Debian's sshd needs this empty folder, which only the system's ssh service would create.
  if (process.platform === "linux" && process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true, mode: 0o755 });

  const running = new Set();
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    const args = ["-i", "-f", join(folder, "sshd_config"), "-E", join(folder, "sshd.log")];
    const sshd = spawn("/usr/sbin/sshd", args, { stdio: [socket, socket, "ignore"] });
    running.add(sshd);
    sshd.on("exit", () => running.delete(sshd));
    socket.destroy();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    port: server.address().port,
    async stop() {
      for (const sshd of running) sshd.kill();
      await once(server.close(), "close");
    },
  };
}
