import { useSystem } from "../../support/system.ts";

export const system = await useSystem();
