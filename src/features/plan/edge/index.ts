import { defineEdgeFeature } from "../../../edge/discord/feature.ts";
import { contract } from "../contract.ts";

export const plan = defineEdgeFeature(contract, {});
