/**
 * Carries out what git in a sandbox asks for. Every address, key and credential comes from the user's own repository.
 */
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { INTERNAL_ENVIRONMENT } from "../../host/processes.ts";
import { describeError } from "../../protocol/text.ts";
import { type GitLayout, requireGitLayout } from "../git/layout.ts";
import { linkOrCopy, type ObjectStore } from "../git/object-store.ts";
import { gitOutside, type GitSetting } from "../git/outside.ts";
import { pushOnRequest, type PushQuestion, runLfs } from "../git/push.ts";
import { fetchObjects, listRemoteRefs, listRemotes, recordFetched, type RemoteRef } from "../git/remotes.ts";
import { withoutUserInfo } from "../git/run.ts";
import { listUserSubmodules } from "../git/submodules.ts";
import type { ThreadRepository } from "../git/thread-repository.ts";
import { readUserSettings, valueOf } from "../git/user-settings.ts";
import type { GitReplies, GitRequest, Source } from "./git-protocol.ts";

export interface RequestContext {
  readonly projectFolder: string;
  /** Null for a thread in the project's own folder, whose git can only read. */
  readonly repository: ThreadRepository | null;
  confirmPush(question: PushQuestion, signal: AbortSignal): Promise<boolean>;
}

/** What git sends for `--unshallow`. */
const ALL_HISTORY = 2 ** 31 - 1;

interface Target {
  readonly layout: GitLayout;
  readonly remote: string;
  readonly store: ObjectStore | null;
}

export class GitRequests {
  readonly #context: RequestContext;
  /** By source, what the remote last listed. */
  readonly #listed = new Map<string, readonly RemoteRef[]>();

  constructor(context: RequestContext) {
    this.#context = context;
  }

  /** `signal` aborts when the command that asked has ended. */
  async handle(request: GitRequest, signal: AbortSignal): Promise<GitReplies[GitRequest["kind"]]> {
    const project = requireGitLayout(this.#context.projectFolder);
    switch (request.kind) {
      case "list":
        return this.#list(await this.#resolve(project, request.source), request, signal);
      case "fetch":
        return this.#fetch(await this.#resolve(project, request.source), request, signal);
      case "push":
        return this.#push(await this.#resolve(project, request.source), request, signal);
      case "lfs":
        return this.#downloadLfsObject(project, request, signal);
      case "sign":
        if (this.#context.repository?.worktree.isUntrusted)
          throw new Error("nothing is signed in a thread with a fork's code, unless the owner trusts that fork.");
        return sign(project, request.format, Buffer.from(request.payload, "base64"));
      case "verify":
        return verify(
          project,
          request.format,
          Buffer.from(request.payload, "base64"),
          Buffer.from(request.signature, "base64"),
        );
    }
  }

  async #resolve(project: GitLayout, { kind, name }: Source): Promise<Target> {
    const store = this.#context.repository?.store ?? null;
    if (kind === "remote" && (await listRemotes(project.root)).includes(name))
      return { layout: project, remote: name, store };
    const submodule = kind === "submodule" && (await listUserSubmodules(project)).find(({ url }) => url === name);
    if (!submodule) throw new Error(`${name} is not a ${kind} of the project's repository on the machine`);
    return { ...submodule, store: store && store.ofSubmodule(submodule.layout) };
  }

  async #list(
    { layout, remote, store }: Target,
    { source, isForPush }: GitRequest & { kind: "list" },
    signal: AbortSignal,
  ): Promise<string[]> {
    let refs: RemoteRef[];
    if (source.kind === "submodule" && source.prefersLocalCopy && store) {
      const prefix = `refs/remotes/${remote}/`;
      const known = Object.entries(await store.update()).filter(
        ([name]) => name.startsWith(prefix) || name.startsWith("refs/tags/"),
      );
      refs = known.map(([name, id]) => ({
        id,
        name: name === `${prefix}HEAD` ? "HEAD" : name.replace(prefix, "refs/heads/"),
      }));
    } else {
      const address = isForPush ? await gitOutside(layout.root, ["remote", "get-url", "--push", "--", remote]) : remote;
      const differs = isForPush && address !== (await gitOutside(layout.root, ["remote", "get-url", "--", remote]));
      refs = await listRemoteRefs(layout.root, differs ? address : remote, signal, isForPush ? ["refs/heads/*"] : []);
      if (!isForPush) this.#listed.set(source.kind + source.name, refs);
    }
    const format = refs[0]?.id.length === 64 ? [":object-format sha256"] : [];
    return [...format, ...refs.map(({ id, name, target }) => `${target ? `@${target}` : id} ${name}`)];
  }

  async #fetch(
    { remote, store }: Target,
    { source, ids, depth }: GitRequest & { kind: "fetch" },
    signal: AbortSignal,
  ): Promise<string> {
    if (!store) throw new Error("in the project's own folder, git can only read. Ask the user to fetch");
    if (source.kind === "submodule") await store.update();
    const deepens = depth > 1 && existsSync(join(store.folder, "shallow"));
    await fetchObjects(
      store,
      remote,
      ids,
      signal,
      deepens ? [depth === ALL_HISTORY ? "--unshallow" : `--deepen=${depth}`] : [],
    );
    const wanted = new Set(ids);
    const listed = this.#listed.get(source.kind + source.name) ?? [];
    await recordFetched(
      store,
      remote,
      listed.filter(({ id, name }) => wanted.has(id) && name.startsWith("refs/heads/")),
    );
    return store.folder;
  }

  async #push(
    { remote }: Target,
    { source, ref, commit }: GitRequest & { kind: "push" },
    signal: AbortSignal,
  ): Promise<string> {
    const { repository } = this.#context;
    if (!repository) throw new Error("in the project's own folder, the user pushes with the Push button under /diff");
    if (source.kind === "submodule") throw new Error("a submodule cannot be pushed from here. Tell the user");
    let printed = "";
    const confirm = (question: PushQuestion): Promise<boolean> => this.#context.confirmPush(question, signal);
    await pushOnRequest(repository, { remote, ref, commit }, { signal, confirm, onStderr: (text) => (printed = text) });
    return withoutUserInfo(
      printed
        .split("\n")
        .filter((line) => line.startsWith("remote: "))
        .join("\n"),
    );
  }

  /** git-lfs does not say which repository it is in, so the project is tried first, and then each submodule. */
  async #downloadLfsObject(
    project: GitLayout,
    { id, size }: GitRequest & { kind: "lfs" },
    signal: AbortSignal,
  ): Promise<string> {
    const name = join("lfs", "objects", id.slice(0, 2), id.slice(2, 4), id);
    const input = `version https://git-lfs.github.com/spec/v1\noid sha256:${id}\nsize ${size}\n`;
    let cause: string | undefined;
    for (const layout of [project, ...(await listUserSubmodules(project)).map((each) => each.layout)]) {
      const file = join(layout.commonDir, name);
      if (!existsSync(file))
        await runLfs(layout, ["smudge"], { input, outputFile: "/dev/null", signal }).catch((error: unknown) => {
          cause ??= describeError(error);
        });
      if (!existsSync(file)) continue;
      const store = this.#context.repository?.store;
      if (store) await linkOrCopy(file, join(store.folder, name));
      return store ? join(store.folder, name) : file;
    }
    throw new Error(cause ?? "the project's LFS server does not have this object");
  }
}

/** GPG and agents such as 1Password's may open a prompt on the machine, where nobody is. */
const TIMEOUT_SECONDS = 30;
const COMMIT_OR_TAG =
  /^(tree [\da-f]{40,64}\n(parent [\da-f]{40,64}\n)*author .*\ncommitter |object [\da-f]{40,64}\ntype \w+\ntag )/;

type SignatureFormat = "openpgp" | "x509" | "ssh";

/** What the signing program printed, which git in the sandbox reads as if it had run that program itself. */
interface ProgramOutput {
  readonly stdout: string;
  readonly stderr: string;
  readonly exitCode: number;
}

function programOf(settings: readonly GitSetting[], format: SignatureFormat): string {
  const usual = { openpgp: valueOf(settings, "gpg.program") ?? "gpg", x509: "gpgsm", ssh: "ssh-keygen" }[format];
  return valueOf(settings, `gpg.${format}.program`) ?? usual;
}

/** Signs commits and tags for a sandbox, with the program and the key of the user's own configuration. */
async function sign(layout: GitLayout, format: SignatureFormat, payload: Buffer): Promise<ProgramOutput> {
  if (!COMMIT_OR_TAG.test(payload.toString("latin1"))) throw new Error("only commits and tags can be signed here.");
  const { all } = await readUserSettings(layout);
  const key = (valueOf(all, "gpg.format") ?? "openpgp") === format ? valueOf(all, "user.signingkey") : undefined;
  const program = programOf(all, format);
  if (format !== "ssh") {
    const identity = (await gitOutside(layout.root, ["var", "GIT_COMMITTER_IDENT"])).replace(/>.*/, ">");
    return run(program, ["--status-fd=2", "-bsau", key ?? identity], payload);
  }
  const command = valueOf(all, "gpg.ssh.defaultkeycommand");
  const chosen = key ?? (command && (await run("sh", ["-c", command])).stdout.split("\n")[0]);
  if (!chosen) throw new Error("the project's git configuration on the machine names no SSH key to sign with.");
  return withScratchFolder(async (scratch) => {
    const [keyFile, file] = [join(scratch, "key"), join(scratch, "payload")];
    const isLiteral = /^(key::|ssh-|ecdsa-|sk-)\S* /.test(chosen);
    if (isLiteral) writeFileSync(keyFile, chosen.replace(/^key::/, ""), { mode: 0o600 });
    writeFileSync(file, payload);
    const path = isLiteral ? keyFile : chosen.replace(/^~(?=\/)/, homedir());
    const output = await run(program, ["-Y", "sign", "-n", "git", "-f", path, file]);
    return output.exitCode === 0 ? { ...output, stderr: "", stdout: readFileSync(`${file}.sig`, "utf8") } : output;
  });
}

/** The user's keyring is hidden from the sandbox, although checking a signature needs only its public keys. */
async function verify(
  layout: GitLayout,
  format: Exclude<SignatureFormat, "ssh">,
  payload: Buffer,
  signature: Buffer,
): Promise<ProgramOutput> {
  const program = programOf((await readUserSettings(layout)).all, format);
  // Fetching an unknown key would let the signature choose a host to connect to.
  const flags = format === "openpgp" ? ["--keyid-format=long", "--no-auto-key-retrieve"] : [];
  return withScratchFolder((scratch) => {
    writeFileSync(join(scratch, "signature"), signature);
    return run(program, [...flags, "--status-fd=1", "--verify", join(scratch, "signature"), "-"], payload);
  });
}

async function run(program: string, args: readonly string[], input: Buffer | string = ""): Promise<ProgramOutput> {
  const { stdout, stderr, exitCode, timedOut, code } = await execa(program, args, {
    cwd: "/",
    input,
    env: INTERNAL_ENVIRONMENT,
    timeout: TIMEOUT_SECONDS * 1000,
    stripFinalNewline: false,
    reject: false,
    // A detached process has no terminal on which to ask for a passphrase.
    detached: true,
  });
  if (code === "ENOENT") throw new Error(`${program} is not installed on the machine.`);
  if (timedOut)
    throw new Error(
      `${program} did not answer within ${TIMEOUT_SECONDS} s. It may be waiting for a passphrase or a confirmation: unlock the key on the machine.`,
    );
  return { stdout, stderr, exitCode: exitCode ?? 1 };
}

async function withScratchFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "tiller-sign-"));
  return use(folder).finally(() => rmSync(folder, { recursive: true, force: true }));
}
