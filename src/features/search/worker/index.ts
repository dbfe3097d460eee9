import { defineSessionFeature } from "../../../worker/feature-api/session.ts";
import { contract } from "../contract.ts";

export const search = defineSessionFeature(contract, {});
