// Findings: each kind once, and one kind with all its URLs and the links to fix.

function kindsView() {
  const rows = run.kinds.map((kind) => el("a.kind", { href: addressOf("finding", { code: kind.code }) },
    tag(kind.severity, wordsFor("severity", kind.severity)[0]),
    el("span", el("b", kind.label), el("span.soft.small", kind.meaning)),
    el("span.count", number(kind.count), kind.clicks > 0 && el("span.soft.small", counted(kind.clicks, "click")))));
  return [heading("Findings", "Each kind once, most urgent first."), rows.length ? el("div.card.flush", rows) : card("None.")];
}

async function findingView(params) {
  const kind = kindOf(params.get("code"));
  if (!kind) return heading("No such finding", "This run has no finding of that kind.");
  const [found, ...more] = await Promise.all([findingsOf(kind), linksToFix(kind), waysToAnOrphan(kind)]);
  return [heading(kind.label, null, aboutKind(kind)), found, more];
}

function aboutKind(kind) {
  return el("div.stack.about",
    el("p", tag(kind.severity, counted(kind.count, kind.severity)), " ", prose(kind.meaning), " ", el("code.soft", kind.code)),
    el("p", el("b", "Fix: "), prose(kind.fix)));
}

const findingsOf = (kind) => grid(source.list("findings"), { where: { code: kind.code }, hide: ["code", "severity"], size: 25 });

async function linksToFix({ places, code }) {
  if (!places) return null;
  const where = places === "fragments" ? {} : { finding: code };
  return section("Every link to them", "One row for each link, to work through or hand on.",
    await grid(source.list(places), { where, prefix: "links", size: 25, empty: "No page links to them." }));
}

async function waysToAnOrphan({ code }) {
  if (!code.endsWith("orphan") || !run.lists.suggestions.total) return null;
  return section("Where to link from", "Related pages that are well linked themselves.",
    await grid(source.list("suggestions"), { where: { finding: code }, prefix: "from", size: 25 }));
}
