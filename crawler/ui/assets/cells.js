// How a value is shown. A column of the page's own making can bring `show(row)`, or `opens(row)` to make it a link.

const NOTHING = "–";
const SENTENCE_COLUMNS = ["message", "why", "evidence", "detail"];
const TIME_COLUMNS = ["lastmod", "last_bot_visit", "checked"];
// The values that a row of another list links to.
const OPENED_BY_VALUE = {
  code: (value) => addressOf("finding", { code: value }),
  sitemap: (value) => addressOf("listings", { sitemap: value }),
};

function cellContent(column, row) {
  const value = row[column.name];
  if (column.show) return column.show(row);
  if (value === null || value === undefined || value === "") return null;
  const address = column.opens?.(row) ?? OPENED_BY_VALUE[column.name]?.(value) ?? linksToRow(column, row);
  if (column.kind === "number" && value === 0 && column.opens) return null;
  const content = plainContent(column, row, value);
  return address ? link(address, content) : content;
}

function plainContent({ name, kind }, row, value) {
  if (kind === "url") return urlLink(value);
  if (kind === "number") return number(value);
  if (kind === "flag") return value ? "Yes" : "No";
  if (kind === "places") return places(row);
  if (kind === "choice") return chosen(name, value);
  if ((name === "before" || name === "after") && ["reason", "reach"].includes(row.detail)) return chosen(row.detail, value);
  if (TIME_COLUMNS.includes(name)) return el("time", { title: value }, day(value));
  if (SENTENCE_COLUMNS.includes(name)) return el("div.clamped.long", prose(value));
  return siteText(value);
}

// It may run right to left, or be thousands of letters long.
const siteText = (text) => el("div.clamped", { title: text.slice(0, 1000) }, el("bdi", text));

function chosen(column, value) {
  const [label, tone] = wordsFor(column, value);
  return tone && label !== "200" ? tag(tone, label) : label;
}

function linksToRow(column, row) {
  if (column.name !== "inlinks" || !row.inlinks || !row.url) return null;
  return addressOf("external" in row ? "outlinks" : "links", { target: row.url });
}

// The places that a finding names, and the way to all of them.
function places({ code, url, sources, source_count: count }) {
  const list = kindOf(code)?.places;
  const named = sources.slice(0, count > sources.length ? 3 : undefined);
  const isFromSitemaps = sources.every((place) => run.sitemaps.includes(place.url));
  const all = list && !isFromSitemaps ? addressOf(list, { target: url }) : addressOf("url", { u: url });
  return sources.length ? [
    named.map((place) => el("div.place", urlLink(place.url), place.anchor && el("span.soft", " “", el("bdi", place.anchor), "”"))),
    count > named.length && el("a.more", { href: all }, `All ${number(count)}${list ? ", with anchors" : ""}`),
  ] : null;
}

// The columns that must be read to show these.
function columnsNeeded(list, columns) {
  const needs = { sources: ["code", "url", "source_count"], inlinks: list.name === "resources" ? ["url", "external"] : ["url"] };
  return [...new Set(columns.flatMap(({ name }) => [name, ...(needs[name] ?? [])]))];
}
