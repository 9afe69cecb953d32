// The source of the mailed report: the rows that crawler/ui/mailed.py put into the file.

const inFile = JSON.parse(document.getElementById("data").textContent);
const WHERE_ALL_IS = "`sitechart open` shows them all.";

// From an array for each column to an object for each row, in the list's order.
function unpacked(arrays = {}) {
  const names = Object.keys(arrays);
  const rows = (arrays.row ?? []).map((_, index) => {
    const row = {};
    for (const name of names) row[name] = arrays[name]?.[index] ?? null;
    return row;
  });
  return rows.sort((a, b) => (a.low_value ?? 0) - (b.low_value ?? 0) || a.row - b.row);
}

function remembered(make) {
  const made = new Map();
  return (key) => made.get(key) ?? made.set(key, make(key)).get(key);
}

const findingsByUrl = remembered(() => groupBy(heldRows("findings"), (finding) => finding.url));
const rowsById = remembered((name) => {
  const rows = [...heldRows(name), ...withFindings(unpacked(inFile.named[name]))];
  return new Map(rows.map((row) => [row.id, row]));
});

function withFindings(rows) {
  for (const row of rows) row.finding = findingsByUrl().get(row.url)?.map(({ code }) => code) ?? [];
  return rows;
}

const heldRows = remembered((name) => {
  const rows = unpacked(inFile.rows[name]);
  for (const { name: column, kind, lookup } of run.lists[name].columns) {
    if (!lookup && kind === "finding") withFindings(rows);
    if (!lookup) continue;
    const others = rowsById(lookup.list);
    for (const row of rows) row[column] = others.get(row[lookup.key])?.[lookup.column] ?? null;
  }
  return rows;
});

const heldCount = (name) => inFile.rows[name]?.row?.length ?? 0;
const isCut = (name) => heldCount(name) < run.lists[name].total;
const largeFolders = new Map(inFile.folders.map(([url, urls, included, faulty]) => [url, { urls, included, faulty }]));

// How many rows of the whole list match, if the file can know that.
function trueTotal(name, { filters, terms = [] }, held) {
  if (!isCut(name)) return held;
  if (terms.length) return null;
  if (!filters.length) return run.lists[name].total;
  const counts = run.counts[name];
  if (counts && filters.every(({ column }) => counts.columns.includes(column))) {
    const total = sum(counts.rows.filter(matcher(filters)), (row) => row.count);
    return total >= held ? total : null;
  }
  return name === "pages" ? totalOfPages(filters) : totalOfLinks(name, filters, held);
}

function totalOfPages(filters) {
  const where = Object.fromEntries(filters.map((filter) => [keyOfFilter(filter), filter.values.join("\n")]));
  const is = (...keys) => keys.length === filters.length && keys.every((key) => key in where);
  if (is("pattern", "verdict")) return run.leftOut.find((each) => each.pattern === where.pattern && each.reason === where.verdict)?.count ?? null;
  const folder = where.low_value === "false" && largeFolders.get(where["url.under"]);
  if (folder && is("url.under", "low_value")) return folder.urls;
  if (folder && is("url.under", "low_value", "included") && where.included === "true") return folder.included;
  if (folder && is("url.under", "low_value", "fault.not") && where["fault.not"] === "") return folder.faulty;
  return null;
}

// The links to a URL are counted in its own row.
function totalOfLinks(name, [filter, ...others], held) {
  const targets = { links: "pages", outlinks: "resources" }[name];
  const column = { target: "url", target_id: "id", resource_id: "id" }[filter.column];
  const target = targets && column && !others.length && heldRows(targets).find(matcher([{ ...filter, column }]));
  return target && filter.test === "is" && filter.values.length === 1 ? Math.max(held, target.inlinks) : null;
}

function foldersInFile(folder, limit) {
  const nameOf = (url) => (folder ? url.startsWith(`${folder}/`) && url.slice(folder.length + 1).split(/[/?]/)[0] : url.split("/", 3).join("/"));
  const groups = groupBy(heldRows("pages").filter((page) => !page.low_value), (page) => nameOf(page.url));
  for (const url of largeFolders.keys()) if (!groups.has(nameOf(url))) groups.set(nameOf(url), []);
  const folders = [...groups].filter(([name]) => name).map(([name, pages]) => ({
    name, first: pages[0]?.url, urls: pages.length,
    included: pages.filter((page) => page.included).length, faulty: pages.filter((page) => page.fault).length,
    ...largeFolders.get(folder ? `${folder}/${name}` : name),
  }));
  return folders.sort((a, b) => b.urls - a.urls || b.faulty - a.faulty || (a.name < b.name ? -1 : 1)).slice(0, limit);
}

function clickPathInFile(page) {
  const path = [];
  for (let step = page; step; step = step.parent && rowsById("pages").get(step.parent)) {
    path.push(step.url);
    if (step.parent !== 0 && !rowsById("pages").has(step.parent)) path.push(null);
  }
  return path.reverse();
}

begin(inFile.overview, {
  isAtHand: true,
  isPartial: Object.entries(inFile.overview.lists).some(([name, { total }]) => heldCount(name) < total),
  formats: { csv: "CSV" },
  list: remembered((name) => memoryList(run.lists[name], heldRows(name), (choices, held) => trueTotal(name, choices, held))),
  folders: async (folder, limit) => foldersInFile(folder, limit),
  clickPath: async (page) => clickPathInFile(page),
  whyUnknown: async () => (isCut("pages")
    ? { headline: "Not in this file", rule: `This file has room for ${number(heldCount("pages"))} of the ${counted(run.lists.pages.total, "URL")}. ${WHERE_ALL_IS}` }
    : { headline: "Not among the pages that the crawl found" }),
  whatIsMissing({ name, noun }, held, total) {
    if (total !== null) return `This file has room for ${number(held)} of these ${counted(total, noun)}, and keeps those that matter most. ${WHERE_ALL_IS}`;
    return `There may be more: this file has room for ${number(heldCount(name))} of the site's ${counted(run.lists[name].total, noun)}. ${WHERE_ALL_IS}`;
  },
  footnote: () => "This file needs no other, and sends nothing anywhere. Each list can be saved as CSV.",
});
