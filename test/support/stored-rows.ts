/** Replaces the write buffer among an object's SQLite rows with the rows that it holds. Each value is JSON text. */
export function withoutBuffer(rows) {
  const isBuffer = ({ tbl, key }) => tbl === "cells" && key === "buffer";
  const buffered = JSON.parse(rows.find(isBuffer)?.value ?? "[]");
  const all = [
    ...rows.filter((row) => !isBuffer(row)),
    ...buffered.map(([tbl, key, value]) => ({ tbl, key, value: JSON.stringify(value) })),
  ];
  return [...new Map(all.map((row) => [`${row.tbl} ${row.key}`, row])).values()];
}
