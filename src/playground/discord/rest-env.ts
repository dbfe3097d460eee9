import type { Upload } from "./world.ts";

/** The parsed request, as the stand-in's REST routes receive it. */
export interface RestEnv {
  Variables: { body: unknown; files: Upload[] };
}
