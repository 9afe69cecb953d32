// A list whose rows are in the page. It gives filters, search and order the meaning that selection.py gives them in SQL.
//
// Every list, here or on the server, has a name, a noun and columns, and these methods:
//   rows(choices, names, offset, limit)  objects with at least those columns
//   count(choices)                       {held, total}; the total is null if the source cannot know it
//   values(choices, name)                [value, count], commonest first
//   download(choices, columns, format)

function passes({ column, test, values }, row) {
  const value = row[column];
  const isAmong = () => [value].flat().some((each) => values.includes(asText(each)));
  if (test === "is") return isAmong();
  if (test === "not") return !isAmong();
  if (value === null || value === undefined) return false;
  const [given] = values;
  if (test === "min") return value >= Number(given);
  if (test === "max") return value <= Number(given);
  if (test === "under") return value === given || value.startsWith(`${given}/`) || value.startsWith(`${given}?`);
  if (test === "at") return [given, `${given}/`].includes(value.split("?")[0]);
  const text = String(value);
  return (isWeb(text) ? decoded(text) : text).toLowerCase().includes(given);
}

const matcher = (filters) => (row) => filters.every((filter) => passes(filter, row));

function comparer(column, descending) {
  const keyOf = (row) => (column.kind === "text" ? row[column.name]?.toLowerCase() || null : row[column.name] ?? null);
  return (first, second) => {
    const a = keyOf(first);
    const b = keyOf(second);
    if (a === b) return 0;
    if (a === null || b === null) return a === null ? 1 : -1;
    return (a < b) === descending ? 1 : -1;
  };
}

// `totalOf(choices, held)` gives the true number of rows, for a list of which only a part is here.
function memoryList(described, allRows, totalOf = (_, held) => held) {
  const searched = described.columns.filter((column) => column.searched);
  const hasTerm = (row, term) => searched.some(({ name }) => passes({ column: name, test: "has", values: [term] }, row));

  function select({ filters = [], terms = [], sort, descending = false }) {
    const rows = allRows.filter(matcher(filters)).filter((row) => terms.every((term) => hasTerm(row, term)));
    return sort ? rows.sort(comparer(described.columns.find(({ name }) => name === sort), descending)) : rows;
  }

  return {
    ...described,
    rows: async (choices, _, offset, limit) => select(choices).slice(offset, offset + limit),
    async count(choices) {
      const held = select(choices).length;
      return { held, total: totalOf(choices, held) };
    },
    async values(choices, name) {
      const groups = [...groupBy(select(choices), (row) => row[name])];
      const withValue = (value) => ({ ...choices, filters: [...choices.filters, ...filtersOf({ [name]: value })] });
      const counts = groups.map(([value, rows]) => [value, totalOf(withValue(value), rows.length) ?? rows.length]);
      return counts.sort((a, b) => b[1] - a[1]);
    },
    async download(choices, columns, format) {
      const names = columns.map(({ name }) => name);
      const rows = select(choices).map((row) => names.map((name) => flatValue(row, name)));
      const blob = format === "csv" ? asCsv([names, ...rows]) : await source.workbook(described.name, names, rows);
      const total = totalOf(choices, rows.length);
      const part = total === rows.length ? "" : total === null ? "-partial" : `-${rows.length}-of-${total}`;
      saveFile(`${described.name}${part}.${format}`, blob);
    },
  };
}

function flatValue(row, name) {
  if (name !== "sources") return row[name] ?? null;
  const named = row.sources.map(({ url, anchor }) => (anchor ? `${url} "${anchor}"` : url));
  const more = row.source_count - named.length;
  return (more > 0 ? [...named, `and ${more} more`] : named).join(" | ");
}

// As crawler/exports/spreadsheet.py writes it: with a byte-order mark, and with no text that could start a formula.
function asCsv(rows) {
  const cell = (value) => {
    const text = typeof value === "string" ? value.replace(/^[=+\-@\t\r＝＋－＠]/, "'$&") : asText(value);
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return new Blob(["\ufeff", rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("")], { type: "text/csv" });
}
