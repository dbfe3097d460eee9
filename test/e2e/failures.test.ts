// Failures of Discord, the edge, the worker and the network between them.
// These files share one running system, in this order. Each also runs alone:
//   npm test -- test/e2e/failures/crashes.ts
import "./failures/crashes.ts";
import "./failures/sessions.ts";
