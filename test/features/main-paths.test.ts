// Runs each feature's main-path.ts on one shared system. Each also runs alone:
//   npm test -- test/features/undo/main-path.ts
// A feature that needs another kind of system has a main-path.test.ts instead.
import { globSync } from "node:fs";

// One module imports them all, so that every test is registered before the first one runs. Otherwise the system would
// be stopped as soon as the tests registered so far had ended.
const files = globSync("*/main-path.ts", { cwd: import.meta.dirname }).sort();
const source = files.map((file) => `import ${JSON.stringify(import.meta.resolve(`./${file}`))};`).join("");
await import(`data:text/javascript,${encodeURIComponent(source)}`);
