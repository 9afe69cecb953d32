// Runs over time, and the differences between any two that are kept. Only the explorer can compare earlier runs.

const TRENDS = [["included", "In the sitemaps", "good"], ["errors", "Errors", "error"], ["warnings", "Warnings", "warning"], ["orphans", "Orphans", "notice"]];
const TREND_RUNS = 60;

async function historyView() {
  return [heading("History", run.runs.length < 2 && "This is the first run. Trends appear with the second."),
    trends(), !run.first && sinceLastRun(), section("Runs", run.runs.some((each) => !each.published) && "Of a run that was not published, the counts are what it would have changed.",
      await runsGrid())];
}

// Where to see what a run did.
function addressOfRun(each, where = {}) {
  if (each.run === run.number && !run.first) return addressOf("changes", where);
  const before = run.kept?.findLast((kept) => kept < each.run);
  return before && run.kept.includes(each.run) ? addressOf("differences", { from: before, to: each.run, ...where }) : null;
}

function trends() {
  const runs = run.runs.filter((each) => each.included !== null).slice(-TREND_RUNS);
  if (runs.length < 2) return null;
  const charts = TRENDS.map(([name, title, tone]) => {
    const known = runs.filter((each) => each[name] !== null); // an incomplete crawl proves no orphans
    const points = known.map((each) => ({ value: each[name], label: `Run ${each.run}`, address: addressOfRun(each) }));
    return points.length > 1 && trend(title, tone, points);
  });
  return section("Trends", `The last ${runs.length} runs with results, from ${day(runs[0].started)}.`, el("div.grid.four", charts));
}

function runsGrid() {
  const count = (name, label) => ({ name, label, kind: "number" });
  const change = (name, label) => ({ ...count(name, label), opens: (row) => row.run === run.number && addressOfRun(row, { change: name }) });
  const columns = [
    { ...count("run", "Run"), opens: addressOfRun },
    { name: "started", label: "Started", kind: "choice", show: (row) => moment(row.started) },
    { name: "outcome", label: "Outcome", kind: "choice" },
    count("urls", "URLs"), count("included", "In the sitemaps"),
    change("added", "Added"), change("changed", "Changed"), change("removed", "Removed"),
    count("errors", "Errors"), count("warnings", "Warnings"), count("orphans", "Orphans"),
    ...(source.differences ? [{ name: "message", label: "Message", kind: "text", searched: true, shown: false }] : []),
  ];
  return grid(ownList("runs", "run", columns, [...run.runs].reverse()), { prefix: "runs", size: 15 });
}

async function differencesView(params) {
  const kept = run.kept ?? [];
  if (kept.length < 2) return heading("Compare runs", "There are no two runs to compare here.");
  const given = (name, usual) => (kept.includes(+params.get(name)) ? +params.get(name) : usual);
  const [from, to] = [given("from", kept.at(-2)), given("to", kept.at(-1))].sort((a, b) => a - b);
  const options = kept.map((each) => {
    const started = run.runs.find((row) => row.run === each)?.started;
    return [each, `Run ${each}${started ? `, ${moment(started)}` : ""}`];
  });
  const picker = (label, name, value) => el("label", `${label} `, choose(label, options, value, (chosenRun) => {
    location.hash = addressOf("differences", { from, to, [name]: chosenRun });
  }));
  const top = heading("Compare runs", null, el("div.tools", picker("From", "from", from), picker("To", "to", to)));
  if (from === to) return [top, card("Choose two different runs.")];
  const list = source.differences(from, to);
  const counts = await list.values({ filters: [] }, "change");
  const items = counts.map(([change, value]) => (
    { label: wordsFor("change", change)[0], value, address: addressOf("differences", { from, to, change }) }));
  return [top, items.length > 0 && el("div.card.flush", figures(items)), await grid(list, { empty: "The two runs do not differ." })];
}
