// The run on show: the overview that crawler/ui/overview.py made, and sums over its counts.

let run; // set once, by `begin`
let source; // where the rows come from: the file, or the explorer's server

function prepareRun(overview) {
  const counts = {};
  for (const [name, { columns, rows }] of Object.entries(overview.counts)) {
    counts[name] = { columns, rows: rows.map((row) => asObject([...columns, "count", "clicks"], row)) };
  }
  const pages = counts.pages.rows;
  const has = {
    clicks: pages.some((row) => row.clicks !== null),
    bots: pages.some((row) => row.crawled),
    index: pages.some((row) => row.index_status !== null),
  };
  for (const list of Object.values(overview.lists)) list.columns = list.columns.filter(({ needs }) => !needs || has[needs]);
  return { ...overview, counts, has, origin: overview.site.split("/", 3).join("/") };
}

function asObject(names, values) {
  return Object.fromEntries(names.map((name, index) => [name, values[index]]));
}

const countedRows = (list, where = {}) => run.counts[list].rows.filter(matcher(filtersOf(where)));
const tally = (list, where) => sum(countedRows(list, where), (row) => row.count);

// [value, count] for each value of a column, largest first.
function tallyBy(list, column, where) {
  const groups = groupBy(countedRows(list, where), (row) => row[column]);
  return [...groups].map(([value, rows]) => [value, sum(rows, (row) => row.count)]).sort((a, b) => b[1] - a[1]);
}

const kindOf = (code) => run.kinds.find((kind) => kind.code === code);

// The label and the tone of a column's value.
function wordsFor(column, value) {
  const text = asText(value);
  if (text === "") return ["None", ""];
  if (column === "response" || column === "final_status") return [text, toneOfStatus(text)];
  if (column === "sitemap") return [short(text), ""];
  if (column === "pattern") return [readable(text), ""];
  if (column === "level") return [+text >= run.deepest ? `${text} or more clicks` : counted(+text, "click"), ""];
  const tables = column === "detail" ? [run.words.field, run.words.verdict, run.words.code] : [run.words[column] ?? {}];
  return tables.find((table) => Object.hasOwn(table, text))?.[text] ?? [text, ""];
}

function toneOfStatus(status) {
  if (status === "not fetched") return "idle";
  return { 2: "good", 3: "warning" }[status[0]] ?? "error";
}
