/** `/project`, which adds, clones and removes a machine's projects, changes their settings, and pins a channel to one. */
import * as v from "valibot";
import { defineContract } from "../../protocol/contract.ts";
import { MACHINE_CHOICES } from "../../protocol/core-contract.ts";
import { operationQuery } from "../operations/contract.ts";

export const contract = defineContract({
  queries: {
    "addable-folders": MACHINE_CHOICES,
    "removable-projects": MACHINE_CHOICES,
    "add-project": operationQuery({ folder: v.string() }),
    /** An empty `name` was left out. */
    "clone-project": operationQuery({ url: v.string(), name: v.string() }),
    "remove-project": operationQuery({ name: v.string() }),
    "project-settings": operationQuery({ name: v.string() }),
  },
});
export const { queries } = contract;
