/** Miniflare is one CommonJS file of 4 MB. `import` would first scan all of it twice, for its format and its exports. */
import { createRequire } from "node:module";
import type * as Miniflare from "miniflare";

export const miniflare = createRequire(import.meta.url)("miniflare") as typeof Miniflare;
