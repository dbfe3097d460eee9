// What differs from project to project: approvals, spend caps, trust and git.
// These files share one running system, in this order. Each also runs alone:
//   npm test -- test/e2e/projects/git.ts
import "./projects/git.ts";
