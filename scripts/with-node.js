// `node scripts/with-node.js ARGS` is `node ARGS`, after installing and building what the clone lacks.
import { runNode } from "./toolchain.js";

await runNode(process.argv.slice(2));
