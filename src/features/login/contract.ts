/** `/login`, which logs pi in to a model provider. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { MACHINE_CHOICES } from "../../protocol/core-contract.ts";
import { operationQuery } from "../operations/contract.ts";

export const contract = defineContract({
  queries: {
    /** The model providers that have a login. */
    providers: MACHINE_CHOICES,
    /** An empty `provider` was left out. */
    login: operationQuery({ provider: v.string() }),
  },
});
export const { queries } = contract;
