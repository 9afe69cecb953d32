// On paper, the overview becomes the whole report, and any other view has all its rows, up to a stated number.

const PAPER_ROWS = { report: 100, view: 2000 }; // of each list
const paper = { rows: 0 }; // not zero while views are being built for paper

async function wholeReport() {
  const kinds = run.kinds.map(async (kind) => section(kind.label, null, aboutKind(kind), await findingsOf(kind), await unnamedLinks(kind)));
  const changes = !run.first && run.lists.changes.total > 0 && section("Changes", null, await grid(source.list("changes")));
  return [overviewView(), await Promise.all([...kinds, sitemapSections(), sections(), hasTraffic() && trafficSections()]), trends(), changes];
}

// Nobody can follow "All 12" on paper, so the links are listed.
async function unnamedLinks(kind) {
  const choices = { filters: filtersOf({ code: kind.code }), sort: "source_count", descending: true };
  const [most] = await source.list("findings").rows(choices, ["sources", "source_count"], 0, 1);
  return kind.severity !== "notice" && most?.source_count > most?.sources.length && linksToFix(kind);
}

async function preparePaper() {
  const { view, params } = here();
  paper.rows = view === "overview" ? PAPER_ROWS.report : PAPER_ROWS.view;
  try {
    const content = view === "overview" ? await wholeReport() : [el("p.soft", `${siteName()}, ${moment(run.crawled)}`), await viewNamed(view, params)];
    discardPaper();
    document.querySelector("footer").before(el("div.paper.view", content));
  } finally {
    paper.rows = 0;
  }
}

const discardPaper = () => document.querySelector(".paper")?.remove();

async function printView() {
  await preparePaper();
  print();
}

// The browser does not wait for a server, but rows that are in the file are there in time.
function watchPrinting() {
  addEventListener("beforeprint", () => source.isAtHand && !document.querySelector(".paper") && preparePaper());
  addEventListener("afterprint", discardPaper);
  addEventListener("keydown", (event) => {
    if (event.key !== "p" || !(event.ctrlKey || event.metaKey) || event.shiftKey) return;
    event.preventDefault();
    printView();
  });
}
