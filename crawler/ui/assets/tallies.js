// Tables that the page works out itself, such as the counts of each section. Every count opens its list.

function ownList(name, noun, columns, rows) {
  return memoryList({ name, noun, columns: columns.map((column) => ({ shown: true, ...column })) }, rows);
}

// The column of a table of URL patterns. `opens(row)` gives the list of a pattern's URLs.
const patternColumn = (opens) => (
  { name: "pattern", label: "Like", kind: "text", searched: true, show: (row) => link(opens(row), inOrder(readable(row.pattern))) });

// A row for each value of the column `by` of a list, and a count for each of `counts`: {name, label, where}.
// One that has `sums: "clicks"` adds up clicks in place of rows. A count that is zero in every row is left out.
function tallyGrid({ name, noun, list, by, label, where = {}, counts, values = [] }) {
  const groups = groupBy(countedRows(list, where), (row) => row[by]);
  for (const value of values) if (!groups.has(value)) groups.set(value, []);
  const matchers = counts.map((count) => matcher(filtersOf(count.where ?? {})));
  const rows = [...groups].map(([value, group]) => {
    const totals = counts.map(({ sums = "count" }, index) => sum(group.filter(matchers[index]), (row) => row[sums]));
    return { [by]: value, ...asObject(counts.map((count) => count.name), totals) };
  });
  rows.sort((a, b) => b[counts[0].name] - a[counts[0].name] || asText(a[by]).localeCompare(asText(b[by])));
  const opens = (more) => (row) => row[by] !== null && addressOf(list, { [by]: row[by], ...where, ...more });
  const show = (row) => (row[by] === null ? `The smaller ${noun}s together` : link(opens({})(row), inOrder(wordsFor(by, row[by])[0])));
  const used = counts.filter((count, index) => index === 0 || rows.some((row) => row[count.name]));
  const columns = [
    { name: by, label, kind: "text", searched: true, show },
    ...used.map((count) => ({
      name: count.name, label: count.label, kind: "number", opens: opens({ ...count.where, ...(count.sums && { sort: `-${count.sums}` }) }),
    })),
  ];
  return grid(ownList(name, noun, columns, rows), { prefix: name, size: 15 });
}
