// Commands and buttons that arrive as signed HTTP requests, as they do at a deployed edge.
// These files share one running system, in this order. Each also runs alone:
//   npm test -- test/e2e/slash-commands/main-job.ts
import "./slash-commands/main-job.ts";
import "./slash-commands/stop.ts";
import "./slash-commands/processes.ts";
import "./slash-commands/files.ts";
import "./slash-commands/terminal.ts";
import "./slash-commands/access.ts";
