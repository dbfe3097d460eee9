/** Returns the items of `expected` that `actual` lacks, those that it repeats, and those that it has out of order. */
export function compareSequences(expected, actual) {
  const [wanted, got] = [new Set(expected), new Set(actual)];
  const inOrder = expected.filter((item) => got.has(item));
  return {
    lost: expected.filter((item) => !got.has(item)),
    doubled: actual.filter((item, at) => actual.indexOf(item) !== at),
    reordered: [...got].filter((item) => wanted.has(item)).filter((item, at) => item !== inOrder[at]),
  };
}
