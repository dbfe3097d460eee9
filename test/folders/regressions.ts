// Sequences in which the generator has found a fault.
export const REGRESSIONS = {};
