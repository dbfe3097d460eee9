import type { Row } from "./figures.ts";
import type { Stage } from "./stage.ts";

/** `scaled` shrinks a count for a quick run. */
export type Measure = (stage: Stage, scaled: (count: number) => number) => Promise<Row[]>;
