/** Carries out what git in a sandbox asks for. Every address, key and credential comes from the user's own repository. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describeError } from "../../protocol/text.ts";
import { type GitLayout, requireGitLayout } from "../git/layout.ts";
import { linkOrCopy, type ObjectStore } from "../git/object-store.ts";
import { gitOutside } from "../git/outside.ts";
import { withoutUserInfo } from "../git/program.ts";
import { pushOnRequest, type PushQuestion, runLfs } from "../git/push.ts";
import { fetchObjects, listRemoteRefs, listRemotes, recordFetched, type RemoteRef } from "../git/remotes.ts";
import { sign, verify } from "../git/signing.ts";
import { listUserSubmodules } from "../git/submodules.ts";
import type { ThreadRepository } from "../git/thread-repository.ts";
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
