// Failures of Discord, the edge, the worker and the network between them.
// These files share one running system, in this order. Each also runs alone:
//   npm test -- test/e2e/failures/discord-errors.ts
import "./failures/discord-errors.ts";
import "./failures/hibernation.ts";
import "./failures/crashes.ts";
import "./failures/sessions.ts";
