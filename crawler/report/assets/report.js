const pages = data.pages.map((row) => Object.fromEntries(data.columns.map((name, index) => [name, row[index]])));
pages.sort((a, b) => (a.reason === "trap") - (b.reason === "trap")); // or they would bury the real pages
const byUrl = new Map(pages.map((page) => [page.url, page]));
const byId = new Map(pages.map((page) => [page.id, page]));
const verdictOf = (page) => page.reason ?? "included";
const statusOf = (page) => String(page.error ?? page.status ?? "not fetched");
const DEEPEST = 10;
const depthLabel = (depth) => (depth >= DEEPEST ? `${DEEPEST} or more` : counted(depth, "click"));
const dialog = el("dialog.card", { "aria-label": "Page detail", onclick: (event) => event.target === dialog && dialog.close() });

function standingOf(page) {
  if (!page.listed) return page.included ? "Reached, but not listed" : null;
  const names = { ok: "Listed and reached", orphans: "Orphans", unproven: "Not reached, unproven" };
  return names[page.standing] ?? "Listed, but not indexable";
}

function link(url) {
  if (byUrl.has(url)) return el("button.url", { onclick: () => showPage(byUrl.get(url)) }, short(url));
  return /^https?:\/\//.test(url) ? el("a.url", { href: url, target: "_blank" }, short(url)) : el("span", url);
}

function showPage(page) {
  const path = [];
  for (let step = page.depth === null ? null : page; step && path.length < 50; step = byId.get(step.parent)) path.unshift(step);
  const linkers = page.linkers.filter((id) => byId.has(id)).map((id) => el("div", link(byId.get(id).url)));
  const findings = data.findings.flatMap((kind) => kind.examples
    .filter((example) => example.url === page.url)
    .map((example) => el("div", tag(kind.severity, kind.code), " ", short(example.message))));
  const facts = {
    Verdict: tag(toneOf(verdictOf(page)), verdictOf(page)),
    Title: page.title,
    Status: statusOf(page),
    "Redirects to": page.redirect_to && link(page.redirect_to),
    Canonical: page.canonical && link(page.canonical),
    Noindex: page.noindex ? "yes" : null,
    Reach: page.reach,
    "Existing sitemap": summary.orphans_checked ? (page.listed ? "lists it" : "does not list it") : null,
    Section: page.section,
    "Last modified": page.lastmod,
    "Click path": path.length ? [path[0].parent ? "… → " : "", path.flatMap((step, n) => [n ? " → " : "", link(step.url)])] : null,
    "Linked from": [el("div", counted(page.inlinks, "page") + (page.inlinks > linkers.length && linkers.length ? ", such as" : "")), linkers],
    Findings: findings.length ? findings : null,
  };
  dialog.replaceChildren(el(
    "div.stack",
    el("div.spread", el("h3", el("a.url", { href: page.url, target: "_blank" }, page.url)),
      el("button.plain", { onclick: () => dialog.close() }, "Close")),
    el("dl", Object.entries(facts).filter(([, value]) => value !== null).map(([name, value]) => [el("dt", name), el("dd", value)]))));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("button.plain").focus();
}

const urlColumn = { label: "URL", kind: "wide", value: (row) => row.url, show: (row) => link(row.url) };
const pageTable = table({
  name: "pages", rows: pages, size: 25, total: summary.urls, file: "pages.csv",
  filters: {
    Verdict: verdictOf, Status: statusOf, Section: (page) => page.area,
    Depth: (page) => (page.depth === null ? null : depthLabel(page.depth)),
    ...(summary.orphans_checked && { Sitemap: standingOf }),
  },
  columns: [
    urlColumn,
    { label: "Title", kind: "wide", value: (page) => page.title },
    { label: "Status", value: statusOf },
    { label: "Verdict", value: verdictOf, show: (page) => tag(toneOf(verdictOf(page)), verdictOf(page)) },
    { label: "Depth", kind: "number", value: (page) => page.depth },
    { label: "Inlinks", kind: "number", value: (page) => page.inlinks },
  ],
});
const pick = (filter) => (value) => pageTable.showOnly(filter, value);

function exampleTable(kind) {
  const sources = (example) => [
    example.sources.slice(0, 3).map(({ url, anchor }) => el("div", link(url), anchor && el("span.soft", ` “${anchor}”`))),
    example.source_count > 3 && el("div.soft", `and ${number(example.source_count - 3)} more`),
  ];
  const where = { label: "Where to fix it", kind: "wide", value: (each) => each.sources.map((source) => source.url).join(" "), show: sources };
  return table({
    name: kind.label.toLowerCase(), rows: kind.examples, size: 10, total: kind.count, file: "findings.csv",
    columns: [urlColumn, { label: "Detail", kind: "wide", value: (each) => short(each.message) },
      ...(kind.examples.some((each) => each.sources.length) ? [where] : [])],
  });
}

function findingRow(kind) {
  const row = el("details", { id: kind.code },
    el("summary", tag(kind.severity, kind.severity), el("span", kind.label), el("span.count", number(kind.count))));
  row.fill = () => row.children.length === 1 && row.append(el(
    "div.stack", el("p.soft", kind.meaning, " ", el("code", kind.code)), el("p", el("b", "Fix: "), kind.fix), exampleTable(kind)));
  row.ontoggle = row.fill;
  return row;
}

function verdict() {
  const total = (severity) => data.findings.reduce((sum, kind) => sum + (kind.severity === severity ? kind.count : 0), 0);
  const [errors, warnings] = [total("error"), total("warning")];
  const [tone, headline] = summary.refusal ? ["error", "The generated sitemaps were held back"]
    : errors ? ["error", `The site has ${counted(errors, "error")} to fix${warnings ? `, and ${counted(warnings, "warning")}` : ""}`]
    : warnings ? ["warning", `The site has no errors, but ${counted(warnings, "warning")}`]
    : summary.complete ? ["good", "The site is healthy"] : ["notice", "No fault in the part that was crawled"];
  const figures = {
    "URLs found": number(summary.urls), "In the sitemaps": number(summary.included),
    "Left out": number(summary.urls - summary.included),
    Orphans: (summary.orphans_checked || summary.orphans) && summary.complete ? number(summary.orphans) : "–",
    Errors: number(errors), Warnings: number(warnings),
  };
  return el(`div.card.verdict.${tone}`,
    el("div.stack", el("h2", headline), el("p", data.outcome), summary.diagnosis && el("p", summary.diagnosis),
      data.moved && el("p", `Migration: ${data.moved}.`),
      summary.gaps.map((gap) => el("p", `The crawl is incomplete: ${gap}.`))),
    el("dl.figures", Object.entries(figures).map(([name, value]) => el("div", el("dt", name), el("dd", value)))));
}

function fixFirst() {
  const cards = data.findings.filter((kind) => kind.severity !== "notice").slice(0, 3).map((kind) => el(
    "div.card.stack", el("div.spread", el("h3", kind.label), tag(kind.severity, counted(kind.count, kind.severity))),
    el("p.soft.small", kind.meaning), el("p.small", kind.fix),
    el("a.small", { href: `#${kind.code}`, onclick: () => { document.getElementById(kind.code).open = true; } }, "See where")));
  return cards.length > 0 && ["first", "Fix first", null, el("div.grid", cards)];
}

function comparisonTable(name, rows, keys) {
  const labels = { ok: "Healthy", urls: "URLs", included: "In sitemaps", redirect: "Redirects" };
  const used = keys.filter((key, index) => index < 2 || rows.some((row) => row[key]));
  return el("div.card", table({
    name: `${name.toLowerCase()}s`, rows, size: 10,
    columns: [{ label: name, kind: "wide", value: (row) => short(row.name) }, ...used.map((key) => ({
      label: labels[key] ?? key[0].toUpperCase() + key.slice(1), kind: "number", value: (row) => row[key],
      show: (row) => (row[key] ? number(row[key]) : el("span.soft", "–")),
    }))],
  }));
}
const LISTED = ["listed", "ok", "orphans", "unproven", "redirect", "broken", "noindex", "canonicalised", "blocked", "other"];

function comparison() {
  if (!summary.orphans_checked) return ["sitemap", "Sitemap", "The site has no readable sitemap, so orphans were not checked."];
  return ["sitemap", "Sitemap against links", "What the existing sitemap lists, beside what the links reach.",
    el("div.card", overlap(summary.comparison, pick("Sitemap"))),
    summary.sitemaps.length > 0 && comparisonTable("File", summary.sitemaps, LISTED)];
}

function shape() {
  const statusTone = (status) => ({ 2: "good", 3: "warning", n: "idle" })[status[0]] ?? "error";
  const depths = new Map();
  for (const [depth, count] of Object.entries(summary.depths)) {
    depths.set(depthLabel(+depth), (depths.get(depthLabel(+depth)) ?? 0) + count);
  }
  return ["shape", "Shape of the site", "Choose a bar or a tile to see its pages.",
    el("div.grid",
      barChart("Status", Object.entries(summary.statuses).map(([key, count]) => [key, count, statusTone(key)]), pick("Status")),
      barChart("Depth", [...depths].map(([key, count]) => [key, count, "notice"]), pick("Depth")),
      barChart("Why URLs were left out", Object.entries(summary.excluded).map(([key, count]) => [key, count, toneOf(key)]), pick("Verdict"))),
    el("div.card.stack", el("div.spread", el("h3", "Sections by size and health"),
      el("span.soft.small", "Faulty: broken, redirecting, repeated or orphaned")), treemap(summary.sections, pick("Section"))),
    comparisonTable("Section", summary.sections, ["urls", "included", ...(summary.orphans_checked ? ["unlisted", ...LISTED] : [])])];
}

function orphans() {
  const kind = data.findings.find((each) => each.code === "orphan" || each.code === "possible-orphan");
  if (!kind) return summary.orphans_checked && ["orphans", "Orphans", `${data.orphans[0].toUpperCase()}${data.orphans.slice(1)}.`];
  const unproven = kind.code === "possible-orphan" && el("p", `For the first of them, ${short(kind.examples[0].message)}.`);
  return ["orphans", kind.label.replace(" pages", "s"), `${kind.meaning} ${kind.fix}`, unproven, el("div.card", table({
    name: "orphans", rows: kind.examples, size: 10, total: kind.count, file: "orphans.csv",
    columns: [urlColumn, { label: "Title", kind: "wide", value: (each) => byUrl.get(each.url)?.title ?? null },
      { label: "Listed in", kind: "wide", value: (each) => each.sources.map((source) => short(source.url)).join(", ") }],
  }))];
}

function leftOut() {
  const rows = summary.left_out.map((group, index) => ({ ...group, option: data.keep[index] }));
  const lead = "The generated sitemaps leave out pages that nobody would submit. If a pattern holds real pages, its option lists them.";
  return rows.length > 0 && ["left-out", "Left out", lead, el("div.card", table({
    name: "patterns", rows, size: 10,
    columns: [{ label: "URLs", kind: "number", value: (row) => row.count }, { label: "Like", kind: "wide", value: (row) => row.pattern },
      { label: "Reason", value: (row) => row.reason, show: (row) => tag(toneOf(row.reason), row.reason) },
      { label: "Example", kind: "wide", value: (row) => row.example, show: (row) => link(row.example) },
      { label: "To list them", kind: "wide", value: (row) => row.option, show: (row) => el("code", row.option) }],
  }))];
}

function changes() {
  if (summary.change.first) return false;
  const tones = { added: "good", changed: "notice", removed: "error", "new finding": "warning", "fixed finding": "good" };
  const rows = data.changes.map(([what, url, why]) => ({ what, url, why }));
  return ["changes", "Since the last run", `${data.change}.`, rows.length > 0 && el("div.card", table({
    name: "changes", rows, size: 10, filters: { Change: (row) => row.what },
    columns: [{ label: "Change", value: (row) => row.what, show: (row) => tag(tones[row.what], row.what) }, urlColumn,
      { label: "Reason", value: (row) => row.why }],
  }))];
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

const findingRows = data.findings.map(findingRow);
const sections = [
  fixFirst(), comparison(), shape(), leftOut(), changes(),
  ["findings", "Findings", findingRows.length ? "Each kind once, most urgent first." : "None.", findingRows.length > 0 && el("div.card.list", findingRows)],
  orphans(), ["pages", "Pages", null, el("div.card", pageTable)],
].filter(Boolean);
const crawled = new Date(summary.crawled).toLocaleString("en-GB", { dateStyle: "long", timeStyle: "short", timeZone: "UTC" });
document.body.append(
  el("nav", el("div", el("b", "sitechart"), sections.map(([id, title]) => el("a", { href: `#${id}` }, title)),
    el("button.plain", { onclick: switchTheme }, "Light or dark"))),
  el("main",
    el("header", el("p.soft", `Site audit, ${crawled} UTC`), el("h1", summary.site.replace(/^https?:\/\/|\/$/g, "")), verdict()),
    sections.map(([id, title, lead, ...content]) => el("section", { id }, el("h2", title), lead && el("p.soft", lead), content))),
  el("footer.soft.small", `Made by sitechart ${data.version}. The full data lies beside this file: `,
    ["pages.csv", "findings.csv", "broken-links.csv", "orphans.csv", "redirects.csv"].map((file, n) => [n ? ", " : "", el("a", { href: file }, file)]), "."),
  dialog);
addEventListener("beforeprint", () => findingRows.forEach((row) => { row.fill(); row.open = true; }));
