// The first view: the verdict, what to fix first, the shape of the site, and what was not checked.

const REAL_PAGES = { low_value: false }; // filters and traps can outnumber them many times

function overviewView() {
  return [
    el("header", el("p.soft", `Site audit, ${moment(run.crawled)}`), el("h1", { tabindex: -1 }, siteName()), verdictCard()),
    fixFirst(), againstLinks(), shape(), !run.first && sinceLastRun(), notChecked(),
  ];
}

const siteName = () => readable(run.site.replace(/^https?:\/\/|\/$/g, ""));

function verdictCard() {
  const { tone, headline, sentences } = run.verdict;
  const inGrace = tally("pages", { verdict: "grace" });
  const count = (label, list, where) => ({ label, value: tally(list, where), address: addressOf(list, where) });
  return el(`div.card.verdict.${tone}`,
    el("div.stack", el("h2", prose(headline)), sentences.map((text) => el("p", prose(text))),
      inGrace > 0 && el("p", run.grace, " ", link(addressOf("pages", { verdict: "grace", columns: "url,response,why" }), "See which"))),
    figures([
      count("URLs found", "pages", {}),
      count(run.published ? "In the sitemaps" : "Fit for the sitemaps", "pages", { included: true }),
      count("Left out", "pages", { included: false }),
      orphanFigure(),
      count("Errors", "findings", { severity: "error" }),
      count("Warnings", "findings", { severity: "warning" }),
    ]));
}

function orphanFigure() {
  const kind = kindOf("orphan") ?? kindOf("possible-orphan");
  if (kind) {
    const label = kind.code === "orphan" ? "Orphans" : "Possible orphans";
    return { label, value: kind.count, address: addressOf("finding", { code: kind.code }) };
  }
  const ignored = tally("pages", { sitemap_status: "ignored" });
  if (ignored) return { label: "Orphans, ignored", value: ignored, address: addressOf("pages", { sitemap_status: "ignored" }) };
  return run.orphansChecked && run.complete ? { label: "Orphans", value: 0 } : { label: "Orphans not checked", value: NOTHING };
}

function fixFirst() {
  const cards = run.fixFirst.slice(0, 3).map(kindOf).map((kind) => card(
    el("div.spread", el("h3", kind.label), tag(kind.severity, counted(kind.count, kind.severity))),
    kind.clicks > 0 && el("p.small.count", `${counted(kind.clicks, "click")} at stake`),
    el("p.soft.small", prose(kind.meaning)), el("p.small", prose(kind.fix)),
    el("a.small.on-screen", { href: addressOf("finding", { code: kind.code }) }, "See where")));
  const all = link(addressOf("kinds"), `All ${counted(run.kinds.length, "kind")} of finding`);
  return cards.length > 0 && section("Fix first", run.kinds.length > cards.length && all, el("div.grid", cards));
}

function shape() {
  const statuses = barsOf("pages", "response").sort((a, b) => a.label.localeCompare(b.label));
  const depths = barsOf("pages", "level", { ...REAL_PAGES, "level.not": "" }).sort((a, b) => a.value - b.value);
  for (const bar of depths) bar.address = addressOf("pages", { ...REAL_PAGES, level: bar.value });
  const lowValue = tally("pages", { low_value: true });
  const note = lowValue > 0 && ["Without ", link(addressOf("pages", { low_value: true }), counted(lowValue, "URL")), " of low value, such as filters and traps."];
  return section("Shape of the site", el("span.on-screen", "Choose a bar to see its URLs."), el("div.grid",
    barChart("Status", statuses),
    barChart("Clicks from the start page", depths, note),
    barChart("Why URLs were left out", barsOf("pages", "verdict", { included: false }))));
}

function sinceLastRun() {
  const labels = { added: "URLs added", changed: "Changed", removed: "Removed", new: "New findings", fixed: "Fixed findings" };
  const items = Object.entries(labels).map(([change, label]) => (
    { label, value: tally("changes", { change }), address: addressOf("changes", { change }) }));
  const baseline = run.runs.find((each) => each.run === run.baseline);
  const lead = [baseline && `Compared with run ${baseline.run}, of ${day(baseline.started)}. `, unpublished()];
  return section("Since the last run", lead, el("div.card.flush", figures(items)));
}

const unpublished = () => !run.published && "This run was not published, so the live sitemaps have none of these changes.";

function notChecked() {
  return run.notChecked.length > 0 && section("What was not checked", "This report says nothing about these.",
    card(el("ul", run.notChecked.map((text) => el("li", prose(text))))));
}
