// Commands and buttons that arrive as signed HTTP requests, as they do at a deployed edge.
// These files share one running system, in this order. Each also runs alone:
//   npm test -- test/e2e/commands/main-job.ts
import "./commands/main-job.ts";
import "./commands/stop.ts";
import "./commands/processes.ts";
import "./commands/files.ts";
import "./commands/terminal.ts";
import "./commands/access.ts";
