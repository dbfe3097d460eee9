/** `/export`: uploads the session as an HTML page. */
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"export"> = async (_input, { session, uploadFile }) => {
  // pi can only export to a file. That file still contains secrets, so it is written to a private folder and removed.
  const folder = await mkdtemp(join(tmpdir(), "tiller-export-"));
  try {
    const page = await readFile(await session.exportToHtml(join(folder, "session.html")), "utf8");
    return { kind: "exported", upload: await uploadFile("session.html", page) };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
};
