// The supervisor's features, as the worker collects them.
import * as list from "../../src/features/supervisor.ts";
import { collectSupervisorFeatures } from "../../src/worker/supervisor/features.ts";

export const supervisorFeatures = collectSupervisorFeatures(list);
