// Runs Node's test runner. Arguments that end in .ts select the files, and all others are the runner's options:
//   npm test -- test/core/delivery/steering.test.ts --test-name-pattern="part of a name"
import { runNode } from "./toolchain.js";

const DEFAULT_FILES = ["test/**/*.test.ts"];
// Three files at a time keep two cores busy, because each spends part of its time waiting for other processes.
// Node starts them in alphabetical order, so a long file should have a name that sorts early.
const DEFAULT_OPTIONS = [
  "--import=./test/support/cache.ts",
  "--test-concurrency=3",
  "--test-timeout=240000",
  "--test-reporter=spec",
];

const args = process.argv.slice(2);
const files = args.filter((arg) => arg.endsWith(".ts") && !arg.startsWith("-"));
const options = args.filter((arg) => !files.includes(arg));
const overridden = new Set(options.map((option) => option.split("=")[0]));
const defaults = DEFAULT_OPTIONS.filter((option) => !overridden.has(option.split("=")[0]));

// Node ignores options that come after a file.
await runNode(["--test", ...defaults, ...options, ...(files.length > 0 ? files : DEFAULT_FILES)]);
