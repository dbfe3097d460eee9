import type { Row } from "./figures.ts";
import type { Harness } from "./harness.ts";

/** `scaled` shrinks a count for a quick run. */
export type Measure = (harness: Harness, scaled: (count: number) => number) => Promise<Row[]>;
