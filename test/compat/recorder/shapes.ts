/** String fields whose value selects a variant. */
const DISCRIMINANTS = /\.(kind|phase|why|lifecycle|branch|tone|encoding|button|revoked|speakers)$/;

/** Lists each path in a value together with the type, or the variant, that is found there. */
function shapesOf(value, path) {
  if (Array.isArray(value)) return value.flatMap((item) => shapesOf(item, `${path}[]`));
  if (value && typeof value === "object")
    return Object.entries(value).flatMap(([key, field]) => shapesOf(field, `${path}.${key}`));
  const isVariant = value === null || typeof value === "boolean" || (DISCRIMINANTS.test(path) && !/\d/.test(value));
  return [`${path} ${isVariant ? value : typeof value}`];
}

/** Returns the first row in `written` for each field or variant that no row in `stored` has. */
export function rowsWithNewShapes(written, stored) {
  const shapes = ({ class: className, tbl, key, value }) =>
    shapesOf(value, `${className} ${tbl === "cells" ? key : tbl}`);
  const known = new Set(stored.flatMap(shapes));
  return written.filter((row) => {
    const before = known.size;
    for (const shape of shapes(row)) known.add(shape);
    return known.size > before;
  });
}
