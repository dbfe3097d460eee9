// Sandboxed projects, with the real bubblewrap.
// These files share one running system, in this order. Each also runs alone:
//   npm test -- test/e2e/sandbox/files.ts
import "./sandbox/files.ts";
import "./sandbox/network.ts";
import "./sandbox/git.ts";
