// One URL: its verdict, how it is reached, its facts, findings, links in and out, and its past.

const PATH_ENDS = 12; // steps shown at each end of a very long click path

async function rowsWhere(name, where, limit = 100) {
  const list = source.list(name);
  const names = list.columns.filter(({ kind }) => kind !== "finding").map((column) => column.name);
  return list.total ? list.rows({ filters: filtersOf(where) }, names, 0, limit) : [];
}

async function urlView(params) {
  const asked = params.get("u") ?? "";
  const [found] = await rowsWhere("pages", { url: [asked, tidied(asked), tidied(asRequested(asked))] }, 1);
  if (found) return pageView(found, asked);
  const [resource] = await rowsWhere("resources", { url: asked }, 1);
  return resource ? resourceView(resource) : unknownView(asked);
}

function urlHeading(url) {
  const exact = readable(url) !== url && el("code.soft.whole", url);
  const open = isWeb(url) && el("a.small.on-screen", { href: url, target: "_blank", rel: "noopener noreferrer" }, "Open it ↗");
  return el("header", el("h1.address", { tabindex: -1 }, inOrder(readable(url))), el("p.tools", exact, open));
}

const urlVerdict = (tone, headline, why) => el(`div.card.verdict.${tone}`, el("div.stack", el("h2", headline), why && el("p", prose(sentence(why)))));

function facts(list, row, names, more = []) {
  const columns = names.map((name) => list.columns.find((column) => column.name === name)).filter(Boolean);
  const isDull = ({ name, kind }) => kind === "flag" && !row[name];
  const pairs = [...columns.filter((column) => !isDull(column)).map((column) => [column.label, cellContent(column, row)]), ...more];
  return el("dl.facts", pairs.filter(([, content]) => isPresent(content)).map(([label, content]) => [el("dt", label), el("dd", content)]));
}

async function pageView(page, asked) {
  const { url } = page;
  const wasRead = page.response.startsWith("2");
  const [path, listings, redirects, suggestions, extracted, ...sections] = await Promise.all([
    page.depth === null ? [] : source.clickPath(page),
    page.listed ? rowsWhere("listings", { url_id: page.id }) : [],
    page.redirect_to ? rowsWhere("redirects", { url }) : [],
    rowsWhere("suggestions", { url }),
    rowsWhere("extracted", { url }),
    findingsAbout([url, asked]),
    urlSection("Links in", "links", { where: { target_id: page.id }, prefix: "in", hide: ["target", "response"], show: ["nofollow"], empty: "No page links to it." }),
    wasRead && urlSection("Links out", "links", { where: { source_id: page.id }, prefix: "out", hide: ["source"], show: ["nofollow"], empty: "It links to no page of the site." }),
    wasRead && run.lists.outlinks.total > 0 && urlSection("Files and external links", "outlinks", { where: { source_id: page.id }, prefix: "files", hide: ["source"] }),
    pastOf(url),
  ]);
  const [label, tone] = wordsFor("verdict", page.verdict);
  const verdict = page.included ? `In the generated sitemaps${page.verdict === "grace" ? ", in grace" : ""}` : `Left out: ${label}`;
  const listedIn = listings.length ? listings.map((row) => el("div", urlLink(row.sitemap))) : page.listed ? "An existing sitemap" : "No existing sitemap";
  const steps = redirects[0]?.steps.map((step) => [urlLink(step.url), el("span.soft", ` ${step.status ?? ""}`)]);
  return [
    urlHeading(url), urlVerdict(tone, verdict, page.why ?? run.healthy),
    el("div.grid.two",
      card(el("h3", "The page"), facts(run.lists.pages, page, run.pageCard, extracted.map(({ name, value }) => [name, siteText(asText(value))]))),
      card(el("h3", "How it is reached"), facts(run.lists.pages, page, [], [
        ["Click path", path.length ? stepList(clickSteps(path)) : "None leads to it from the start page."],
        ["Redirects", steps ? stepList(steps) : page.redirect_to && urlLink(page.redirect_to)],
        ["Listed in", listedIn],
        ["Link to it from", suggestions.length > 0 && suggestions.map((row) => el("div", urlLink(row.source)))],
      ]))),
    sections,
  ];
}

const stepList = (steps) => el("ol.steps", steps.map((step) => el("li", step)));

// A path from the mailed report starts with null where its earlier pages are not in the file.
function clickSteps(path) {
  const step = (url) => (url ? urlLink(url) : el("span.soft", "… earlier steps are not in this file"));
  if (path.length <= 2 * PATH_ENDS + 1) return path.map(step);
  const between = el("span.soft", `… ${counted(path.length - 2 * PATH_ENDS, "more step")}`);
  return [...path.slice(0, PATH_ENDS).map(step), between, ...path.slice(-PATH_ENDS).map(step)];
}

async function urlSection(title, list, options) {
  return section(title, null, await grid(source.list(list), { size: 15, ...options }));
}

const findingsAbout = (urls) => urlSection("Findings", "findings", { where: { url: urls }, prefix: "findings", hide: ["url", "clicks"] });

// The explorer reads every kept run for this, so the view does not wait for it.
async function pastOf(url) {
  if (!source.past) return !run.first && urlSection("Since the last run", "changes", { where: { url }, prefix: "changes", hide: ["url"], empty: "No change." });
  const columns = [
    { name: "run", label: "Run", kind: "number" },
    { name: "started", label: "Date", kind: "choice", show: (row) => row.started && moment(row.started) },
    ...["response", "verdict", "title", "inlinks", "lastmod"].map((name) => ({ ...run.lists.pages.columns.find((each) => each.name === name), shown: true })),
  ];
  const place = el("div", card(el("p.soft", "Reading the earlier runs…")));
  const reading = source.past(url).then((rows) => {
    const dated = rows.map((row) => ({ ...row, started: run.runs.find((each) => each.run === row.run)?.started ?? null }));
    return grid(ownList("history", "run", columns, dated.reverse()), { prefix: "history", size: 10 });
  }).catch(failure).then((node) => fill(place, node));
  if (paper.rows) await reading;
  return section("History", null, place);
}

async function resourceView(resource) {
  const [label, tone] = wordsFor("verdict", resource.verdict);
  return [
    urlHeading(resource.url), urlVerdict(tone, label, resource.detail),
    card(facts(run.lists.resources, resource, ["kind", "response", "content_type", "size", "checked", "blocked"])),
    await Promise.all([
      findingsAbout(resource.url),
      urlSection("Used by", "outlinks", { where: { resource_id: resource.id }, prefix: "in", hide: ["target", "response"] }),
    ]),
  ];
}

async function unknownView(url) {
  const [why, ...sections] = await Promise.all([
    source.whyUnknown(url), findingsAbout(url),
    source.isPartial && urlSection("Links in", "links", { where: { target: url }, prefix: "in", hide: ["target"] }),
  ]);
  return [urlHeading(url), urlVerdict("idle", why.headline, why.rule), sections];
}
