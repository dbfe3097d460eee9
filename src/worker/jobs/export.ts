/** `/export`: uploads the session as an HTML page. */
import { exportPage } from "../pi/export-page.ts";
import type { JobHandler } from "../pi/job-runner.ts";

export const handle: JobHandler<"export"> = async (_input, { session, uploadFile }) => ({
  kind: "exported",
  upload: await uploadFile("session.html", await exportPage(session)),
});
