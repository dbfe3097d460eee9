/** `/file`: shows a file of the thread's folder, or uploads it. For a folder, it lists the entries. */
import { isUtf8 } from "node:buffer";
import { existsSync } from "node:fs";
import { basename, relative, resolve } from "node:path";
import { UPLOAD_LIMIT } from "../../protocol/events.ts";
import { TEXT_SHOWN } from "../../protocol/jobs.ts";
import { clip, describeSize } from "../../protocol/text.ts";
import type { JobHandler } from "../pi/job-runner.ts";
import { filesOf } from "../pi/send-file.ts";
import { isWithin, realPath } from "../../host/paths.ts";
import { refuseEncrypted } from "../review/encrypted.ts";
import { hideInFile } from "../secrets/scan.ts";
import { decodeText } from "../secrets/text-files.ts";
import { listFolderFiles } from "../session/folder-files.ts";
import type { Workspace } from "../session/workspace.ts";

export const handle: JobHandler<"file"> = async ({ path: typed }, { workspace, secretFiles, uploadFile }) => {
  const folder = realPath(workspace.record.folder);
  const real = realPath(await findPath(workspace, folder, typed));
  if (!isWithin(real, folder))
    throw new Error("that path leads outside this thread's folder. Pick a file from the list.");
  const [path, files] = [relative(folder, real), filesOf(workspace)];
  if (secretFiles.map(realPath).includes(real)) throw new Error(`${path} holds credentials, and is never sent.`);
  if (!existsSync(real)) throw new Error(`there is no ${path} in this thread's folder. Pick a file from the list.`);
  const { kind, size } = await files.stat(real);
  if (kind === "folder") {
    const text = (await files.list(real)).sort().join("\n");
    return {
      path: `${path || "."}/`,
      size: 0,
      text,
      upload: text.length > TEXT_SHOWN ? await uploadFile("files.txt", text) : null,
    };
  }
  if (kind !== "file") throw new Error(`${path} is neither a file nor a folder.`);
  if (size > UPLOAD_LIMIT)
    throw new Error(
      `${path} has ${describeSize(size)}, and the limit is ${describeSize(UPLOAD_LIMIT)}. /sh can show a part of it.`,
    );
  await refuseEncrypted(workspace.record, real);
  const { bytes, hasHidden } = await hideInFile(await files.read(real, UPLOAD_LIMIT));
  const text = isUtf8(bytes) ? (decodeText(bytes)?.text ?? null) : null;
  const name = basename(real).replace(/["\\\r\n]/g, "_");
  const isShownWhole = text !== null && text.length <= TEXT_SHOWN;
  return {
    path,
    size,
    text: text && clip(text, TEXT_SHOWN),
    upload: isShownWhole ? null : await uploadFile(name, { content: bytes, hasHidden: () => hasHidden }),
  };
};

/** Also accepts a path as pi's answers write it, and the end of a path if only one file has that end. */
async function findPath({ home, record }: Workspace, folder: string, typed: string): Promise<string> {
  const bare = typed.replace(/^@|^[`"']|[`"']$/g, "").replace(/:\d+([:-]\d+)?$/, "");
  const exact = [typed, bare].map((path) => resolve(folder, path)).find((path) => existsSync(path));
  if (exact !== undefined) return exact;
  // The value of an autocomplete choice is only the end of a long path.
  const end = typed.length < 99 ? `/${bare}` : typed;
  const [match, ...others] = (await listFolderFiles(home, record)).filter((path) => path.endsWith(end));
  if (match && others.length > 0)
    throw new Error(`more than one file is called that, such as ${match}. Pick one from the list.`);
  return resolve(folder, match ?? bare);
}
