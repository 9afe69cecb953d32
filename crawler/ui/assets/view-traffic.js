// What search engines really do: coverage by section and by sitemap file, and where bots waste their requests.

const hasTraffic = () => Object.values(run.has).some(Boolean) || run.botWaste.length > 0;

async function trafficView() {
  if (!hasTraffic()) return heading("Traffic", "This run was given no Search Console export and no access log.");
  return [heading("Traffic"), await trafficSections()];
}

function trafficSections() {
  const notes = run.trafficNotes.length > 0 && card(el("ul", run.trafficNotes.map((text) => el("li", prose(text)))));
  return Promise.all([notes, trafficCharts(), coverage(), mostClicked(), botWaste()]);
}

function trafficCharts() {
  const clicks = [...groupBy(countedRows("pages"), (row) => row.verdict)].map(([verdict, rows]) => {
    const [label, tone] = wordsFor("verdict", verdict);
    return { label, tone, count: sum(rows, (row) => row.clicks), address: addressOf("pages", { verdict, "clicks.min": 1, sort: "-clicks" }) };
  });
  const fetched = [[true, "Fetched", "good"], [false, "Never fetched", "warning"]].map(([crawled, label, tone]) => (
    { label, tone, count: tally("pages", { included: true, crawled }), address: addressOf("pages", { included: true, crawled }) }));
  return el("div.grid",
    run.has.clicks && barChart("Clicks, by what they land on", clicks.filter((bar) => bar.count).sort((a, b) => b.count - a.count)),
    run.has.index && barChart("Index status", barsOf("pages", "index_status", { "index_status.not": "" })),
    run.has.bots && barChart("Bots and the pages of the sitemaps", fetched));
}

async function coverage() {
  const statuses = tallyBy("pages", "index_status", { "index_status.not": "" });
  const counts = [
    ...(run.has.bots ? [{ name: "crawled", label: "Fetched by bots", where: { included: true, crawled: true } }] : []),
    ...(run.has.bots ? [{ name: "never_crawled", label: "Never fetched", where: { included: true, crawled: false } }] : []),
    ...statuses.map(([status], index) => ({ name: `status_${index + 1}`, label: status, where: { index_status: status } })),
    { name: "clicks", label: "Clicks", sums: "clicks" },
  ];
  const listed = { name: "listed", label: "Listed" };
  const [bySection, byFile] = await Promise.all([
    tallyGrid({ name: "section-coverage", noun: "section", list: "pages", by: "section", label: "Section", where: { included: true }, counts: [listed, ...counts] }),
    run.lists.listings.total > 0
      && tallyGrid({ name: "file-coverage", noun: "file", list: "listings", by: "sitemap", label: "File", counts: [listed, ...counts] }),
  ]);
  return [section("Coverage by section", "Of the URLs in the generated sitemaps.", bySection),
    byFile && section("Coverage by existing sitemap file", run.has.bots && "Bots are counted only for URLs that are fit to be indexed.", byFile)];
}

async function mostClicked() {
  return run.has.clicks && section("Pages with clicks", null, await grid(source.list("pages"), {
    where: { "clicks.min": 1 }, prefix: "clicked", sort: "-clicks", show: ["impressions"], hide: ["title", "depth"], size: 15,
  }));
}

async function botWaste() {
  if (!run.botWaste.length) return null;
  const opens = ({ pattern, reason }) => addressOf("waste", { pattern, reason });
  const columns = [
    patternColumn(opens),
    { name: "reason", label: "Why it is waste", kind: "choice" },
    { name: "hits", label: "Requests", kind: "number" },
    { name: "urls", label: "URLs", kind: "number", opens },
    { name: "example", label: "Example", kind: "url", searched: true },
  ];
  return section("Where bots waste requests", "On redirects, errors, filters and traps, by URL pattern.",
    await grid(ownList("bot-waste", "pattern", columns, run.botWaste), { prefix: "waste", size: 15 }));
}
