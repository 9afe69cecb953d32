// Sitemaps: the existing ones against the links, the generated files, and the patterns that those leave out.

const UNFIT = { redirect: "Redirects", broken: "Broken", noindex: "Noindex", canonicalised: "Canonical elsewhere", blocked: "Blocked" };
const SITEMAP_STATUSES = [
  { label: "Listed, but not indexable", sitemap_status: Object.keys(UNFIT), tone: "error", listed: true },
  { label: "Listed, left out or in grace", sitemap_status: "other", tone: "idle", listed: true },
  { label: "Listed, not fetched", sitemap_status: "unchecked", tone: "idle", listed: true },
  { label: "Listed orphans", sitemap_status: "orphans", tone: "warning", listed: true },
  { label: "Orphans that are ignored", sitemap_status: "ignored", tone: "idle", listed: true },
  { label: "Listed, no link found", sitemap_status: "unproven", tone: "idle", listed: true },
  { label: "Listed and reached", sitemap_status: "ok", tone: "good", listed: true, reached: true },
  { label: "Reached, but not listed", sitemap_status: "unlisted", tone: "notice", reached: true },
  { label: "Orphans in no sitemap", sitemap_status: "stray", tone: "warning" },
  { label: "Not listed, no link found", sitemap_status: "stray-unproven", tone: "idle" },
];

async function sitemapsView() {
  return [heading("Sitemaps"), againstLinks(), await sitemapSections()];
}

const sitemapSections = () => Promise.all([existingFiles(), generatedFiles(), leftOutPatterns()]);

function againstLinks() {
  if (!run.orphansChecked && !tally("pages", { listed: true })) {
    return section("Sitemap against links", "The site has no readable sitemap of its own to compare the links with.");
  }
  const groups = SITEMAP_STATUSES.map(({ sitemap_status, ...group }) => (
    { ...group, count: tally("pages", { sitemap_status }), address: addressOf("pages", { sitemap_status }) }));
  const spans = [
    { key: "listed", label: "In the existing sitemaps", address: addressOf("pages", { listed: true }) },
    { key: "reached", label: "Indexable and reached by links", address: addressOf("pages", { sitemap_status: ["ok", "unlisted"] }) },
  ];
  return section("Sitemap against links", "What the existing sitemaps list, beside what the links reach.",
    card(overlap(groups.filter((group) => group.count), spans)));
}

async function existingFiles() {
  if (!run.sitemaps.length) return null;
  const labels = {
    ok: "Healthy", orphans: "Orphans", ignored: "Ignored orphans", unproven: "No link found", ...UNFIT,
    other: "Left out or in grace", unchecked: "Not fetched",
  };
  const counts = Object.entries(labels).map(([sitemap_status, label]) => ({ name: sitemap_status, label, where: { sitemap_status } }));
  const isWhole = !run.counts.listings.rows.some((row) => row.sitemap === null);
  return section("Existing sitemap files", null, await tallyGrid({
    name: "sitemap-files", noun: "file", list: "listings", by: "sitemap", label: "File", values: isWhole ? run.sitemaps : [],
    counts: [{ name: "listed", label: "Listed" }, ...counts],
  }));
}

async function generatedFiles() {
  const sizes = new Map(tallyBy("pages", "section", { included: true }));
  const opens = ({ file }) => {
    const name = file.match(/sitemap-(.+)\.xml/)?.[1] ?? "";
    const whole = [name, name.replace(/-\d+$/, "")].find((each) => sizes.has(each)); // a large section has several files
    return whole ? addressOf("pages", { section: whole, included: true }) : null;
  };
  const columns = [{ name: "file", label: "File", kind: "text", searched: true }, { name: "urls", label: "URLs", kind: "number", opens }];
  const rows = run.files.map(([file, urls]) => ({ file, urls }));
  const all = link(addressOf("pages", { included: true }), counted(tally("pages", { included: true }), "URL"));
  const lead = [run.published ? "They were published, and list " : "They were not published. They would list ", all, ". ", run.grace];
  return section("Generated sitemaps", lead,
    await grid(ownList("generated-files", "file", columns, rows), { prefix: "generated", size: 15 }),
    run.robotsLines.length > 0 && card(el("h3", "The lines that name them in robots.txt"), el("pre", run.robotsLines.join("\n"))));
}

async function leftOutPatterns() {
  if (!run.leftOut.length) return null;
  const opens = (row) => addressOf("pages", { pattern: row.pattern, verdict: row.reason });
  const columns = [
    patternColumn(opens),
    { name: "count", label: "URLs", kind: "number", opens },
    { name: "reason", label: "Why", kind: "choice" },
    { name: "example", label: "Example", kind: "url", searched: true },
    { name: "option", label: "To list them", kind: "text", show: (row) => el("code.whole", row.option) },
  ];
  return section("Left out by pattern",
    "The generated sitemaps leave out pages that nobody would submit. If a pattern holds real pages, its option lists them.",
    await grid(ownList("left-out", "pattern", columns, run.leftOut), { prefix: "left-out", size: 15 }));
}
