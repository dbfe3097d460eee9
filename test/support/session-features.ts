// The features of a session process, as the worker collects them. Importing this loads pi.
import * as list from "../../src/features/session.ts";
import { collectSessionFeatures } from "../../src/worker/pi/features.ts";

export const sessionFeatures = collectSessionFeatures(list);
