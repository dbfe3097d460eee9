/**
 * What git in a sandbox can ask of the process outside. A connection carries one request and one reply, each a line of
 * JSON. Commands can send any request, so none has an address or a key in it that is used as it is.
 */
import * as v from "valibot";

const objectId = v.pipe(v.string(), v.regex(/^([\da-f]{40}|[\da-f]{64})$/));
const base64 = v.pipe(v.string(), v.base64());
const number = v.pipe(v.number(), v.safeInteger(), v.minValue(0));

/** A remote of the project, by its name, or one of the project's submodules, by its address. */
const sourceSchema = v.object({
  kind: v.picklist(["remote", "submodule"]),
  name: v.string(),
  prefersLocalCopy: v.boolean(),
});
export type Source = v.InferOutput<typeof sourceSchema>;

export const gitRequestSchema = v.variant("kind", [
  v.object({ kind: v.literal("list"), source: sourceSchema, isForPush: v.boolean() }),
  // `depth` is how much more history git wants, if the repository is shallow.
  v.object({ kind: v.literal("fetch"), source: sourceSchema, ids: v.array(objectId), depth: number }),
  // `commit` is empty if the reference is to be deleted.
  v.object({
    kind: v.literal("push"),
    source: sourceSchema,
    ref: v.string(),
    commit: v.union([objectId, v.literal("")]),
  }),
  v.object({ kind: v.literal("lfs"), id: objectId, size: number }),
  v.object({ kind: v.literal("sign"), format: v.picklist(["openpgp", "x509", "ssh"]), payload: base64 }),
  v.object({ kind: v.literal("verify"), format: v.picklist(["openpgp", "x509"]), payload: base64, signature: base64 }),
]);
export type GitRequest = v.InferOutput<typeof gitRequestSchema>;

export interface GitReplies {
  /** The lines with which a remote helper answers git's `list`. */
  list: string[];
  /** The repository that now has the objects, which the sandbox can read. */
  fetch: string;
  /** What the remote has printed. */
  push: string;
  /** The path of the object's file, which the sandbox can read. */
  lfs: string;
  sign: { stdout: string; stderr: string; exitCode: number };
  verify: GitReplies["sign"];
}

export type GitReply = { readonly value: GitReplies[keyof GitReplies] } | { readonly error: string };
