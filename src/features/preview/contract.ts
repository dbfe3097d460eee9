import { defineContract } from "../../protocol/contract.ts";

export const contract = defineContract({});
