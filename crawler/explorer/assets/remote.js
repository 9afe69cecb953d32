// The source of the explorer: its server, as crawler/explorer/routes.py describes it.

const token = new URLSearchParams(location.search).get("token");
const FOLDER_FIELDS = ["name", "urls", "included", "faulty", "first"];
const PAST_FIELDS = ["run", "response", "verdict", "title", "inlinks", "lastmod"];
const SHEET_ROWS = 1_048_575;
const apiAddress = (name, asked = {}) => `/api/${name}?${new URLSearchParams({ token, ask: JSON.stringify(asked) })}`;
let resultsOnShow;

async function request(name, asked, options) {
  let response;
  try {
    response = await fetch(apiAddress(name, asked), options);
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error("The explorer has stopped. `sitechart open` starts it again");
  }
  if (!response.ok) throw new Error(await response.text());
  const results = response.headers.get("Results");
  resultsOnShow ??= results;
  if (results && results !== resultsOnShow) location.reload(); // a newer run: its rows must not mix with the old counts
  return response;
}

const ask = async (name, asked, signal) => (await request(name, asked, { signal })).json();
const post = (name, body) => request(name, {}, { method: "POST", body: JSON.stringify(body) });

// `which` names the list to the server.
function remoteList(described, which) {
  const totals = new Map(); // turning a page or sorting changes no count

  async function count({ filters, terms = [] }, signal) {
    const key = JSON.stringify([filters, terms]);
    if (!totals.has(key)) totals.set(key, await ask("count", { ...which, choices: { filters, terms } }, signal));
    return { held: totals.get(key), total: totals.get(key) };
  }

  return {
    ...described,
    count,
    async rows(choices, columns, offset, limit, signal) {
      const rows = await ask("rows", { ...which, choices, columns, offset, limit }, signal);
      return rows.map((row) => asObject(columns, row));
    },
    values: (choices, name) => ask("values", { ...which, choices, columns: [name] }),
    async download(choices, columns, format) {
      if (format === "xlsx" && (await count(choices)).total > SHEET_ROWS) {
        throw new Error(`A workbook holds ${number(SHEET_ROWS)} rows. Filter the list, or download it as CSV`);
      }
      const address = apiAddress("download", { ...which, choices, format, columns: columns.map(({ name }) => name) });
      el("a", { href: address, download: "" }).click(); // the browser saves it as it comes, however large it is
    },
  };
}

const remoteLists = new Map();
const remoteSource = {
  formats: { csv: "CSV", xlsx: "Workbook" },
  list(name) {
    if (!remoteLists.has(name)) remoteLists.set(name, remoteList(run.lists[name], { list: name }));
    return remoteLists.get(name);
  },
  differences: (from, to) => remoteList(run.differences, { list: "differences", runs: [from, to] }),
  folders: async (folder, limit) => (await ask("folders", { folder, limit })).map((row) => asObject(FOLDER_FIELDS, row)),
  clickPath: ({ id }) => ask("path", { id }),
  past: async (url) => (await ask("past", { url })).map((row) => asObject(PAST_FIELDS, row)),
  async whyUnknown(url) {
    if (!url.startsWith(`${run.origin}/`) || url.includes("#")) return { headline: "Not among the pages that the crawl found" };
    const { reason, rule } = await ask("explain", { url });
    return { headline: reason ? `Left out: ${wordsFor("verdict", reason)[0]}` : "Another spelling of a page that was found", rule: reason && rule };
  },
  workbook: async (name, columns, rows) => (await post("workbook", { name, columns, rows })).blob(),
  footnote: () => "To send these results to someone, attach `report/index.html` from the output folder.",
};

async function showResults() {
  await begin(await ask("overview"), remoteSource);
}

(async () => {
  try {
    const status = await ask("status");
    await (status.results ? showResults() : showStart(status));
  } catch (error) {
    drawFrame();
    fill(frame.main, heading("The results cannot be shown"), failure(error));
  }
})();
