/** Starting a thread from an issue, a pull request or a branch. */
import { defineContract } from "../../protocol/contract.ts";

export const contract = defineContract({});
