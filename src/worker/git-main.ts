/**
 * The entry point of the small programs around git that sandbox/git-tools.ts installs. The first argument is the program's
 * name, and the second is the socket through which it reaches the process outside.
 */
import { connect } from "node:net";
import { basename, dirname } from "node:path";
import { json } from "node:stream/consumers";
import { describeError } from "../protocol/text.ts";
import { runGpg, runLfsAgent, runRemoteHelper, runSshKeygen, type SendRequest } from "./sandbox/git-programs.ts";
import type { GitReply } from "./sandbox/git-protocol.ts";

const [name = "", path = "", ...args] = process.argv.slice(2);

const send = (async (request) => {
  const cwd = process.cwd();
  process.chdir(dirname(path));
  const socket = connect(basename(path));
  process.chdir(cwd);
  socket.write(`${JSON.stringify(request)}\n`);
  const reply = (await json(socket)) as GitReply;
  if ("error" in reply) throw new Error(reply.error);
  return reply.value;
}) as SendRequest;

const prefersLocalCopy = Boolean(process.env.TILLER_LOCAL_SUBMODULES);
const PROGRAMS: Readonly<Record<string, () => Promise<number | void>>> = {
  // Only this one needs the rules for secrets, which take a while to load.
  git: async () => (await import("./sandbox/confined-git.ts")).runConfinedGit(path, args),
  "git-remote-tiller": () => runRemoteHelper({ kind: "remote", name: args[0] ?? "", prefersLocalCopy }, send),
  "git-remote-tiller-submodule": () =>
    runRemoteHelper({ kind: "submodule", name: args[1] ?? "", prefersLocalCopy }, send),
  "tiller-lfs": () => runLfsAgent(send),
  "tiller-gpg": () => runGpg("openpgp", args, send),
  "tiller-gpgsm": () => runGpg("x509", args, send),
  "tiller-ssh-keygen": () => runSshKeygen(args, send),
};

try {
  process.exitCode = (await PROGRAMS[name]?.()) ?? 0;
} catch (error) {
  console.error(`fatal: ${describeError(error)}`);
  process.exitCode = 128;
}
if (name !== "git") process.stdin.destroy();
