// With no crawl yet: the form that starts one, and its progress. crawler/explorer/job.py has the fields.

const POLL_PAUSE = 500; // milliseconds
const SWITCHES = {
  subdomains: "Also crawl the subdomains that the site links to",
  check_external: "Check the links to other sites, by sending requests to them",
  render: "Run each page's scripts in Chromium, which is much slower",
};
const isUnderWay = ({ state }) => state === "running" || state === "stopping";

function showStart(status) {
  drawFrame(null, `The results will be in ${status.out}.`);
  return isUnderWay(status.job) ? followCrawl(status) : showForm(status.job);
}

function showForm({ form, state, error, progress }) {
  const field = (label, input) => el("label.field", el("span", label), input);
  const inputs = {
    url: el("input", { required: true, placeholder: "https://example.com/", inputmode: "url", spellcheck: "false", value: form?.url }),
    max_pages: el("input", { type: "number", min: 1, placeholder: "The whole site", value: form?.max_pages }),
    rate: el("input", { type: "number", min: 0.001, step: "any", placeholder: "As the server allows", value: form?.rate }),
    exclude: el("textarea", { rows: 2, spellcheck: "false", placeholder: "/search\n\\?sort=" }, form?.exclude.join("\n")),
  };
  for (const name of Object.keys(SWITCHES)) inputs[name] = el("input", { type: "checkbox", checked: form?.[name] });
  const problem = el("div", error !== "" && failure(new Error(error)));

  async function onsubmit(event) {
    event.preventDefault();
    try {
      await followCrawl(await (await post("start", valuesOf(inputs))).json());
    } catch (refusal) {
      fill(problem, failure(refusal));
    }
  }

  const stopped = `The crawl was stopped${progress.done ? ` after ${counted(progress.done, "URL")}` : ""}.`;
  const [title, lead, action] = {
    stopped: ["Resume the crawl", `${stopped} It goes on from there, unless you change which URLs it covers.`, "Resume"],
    elsewhere: ["A crawl has begun", "Another command is crawling into this folder, and its results will appear here. If it was killed, resume it.", "Resume"],
  }[state] ?? ["Crawl a site", "It follows the site's links, audits what it finds, and writes the sitemaps. Nothing on the site is changed.", "Start"];
  fill(frame.main, heading(title, lead), el("form.card.stack.start", { onsubmit },
    field("The site's address", inputs.url),
    el("div.grid.four", field("Most URLs to fetch", inputs.max_pages), field("Most requests a second", inputs.rate)),
    field("URLs to skip: a regular expression on each line", inputs.exclude),
    el("div", Object.entries(SWITCHES).map(([name, label]) => el("label.tick", inputs[name], label))),
    el("div.tools", el("button.plain.main", action)), problem));
  inputs.url.focus();
  if (state === "elsewhere") awaitResults(problem).catch((lost) => fill(problem, failure(lost)));
}

const pause = (milliseconds) => new Promise((resolve) => { setTimeout(resolve, milliseconds); });

// For as long as `node` is on the page.
async function awaitResults(node) {
  while (node.isConnected) {
    await pause(4 * POLL_PAUSE);
    if ((await ask("status")).results && node.isConnected) await showResults();
  }
}

function valuesOf(inputs) {
  const numberIn = (input) => (input.value === "" ? null : input.valueAsNumber);
  return {
    url: inputs.url.value,
    max_pages: numberIn(inputs.max_pages),
    rate: numberIn(inputs.rate),
    exclude: inputs.exclude.value.split("\n").map((line) => line.trim()).filter(Boolean),
    ...Object.fromEntries(Object.keys(SWITCHES).map((name) => [name, inputs[name].checked])),
  };
}

async function followCrawl(first) {
  const place = el("div.stack");
  const stop = button("Stop", () => {
    stop.disabled = true;
    post("stop", {}).catch((error) => fill(place, failure(error)));
  });
  fill(frame.main, heading(readable(first.job.form.url), prose("You can close this tab. The crawl goes on while `sitechart open` runs.")),
    place, el("div.tools", stop));
  let status = first;
  try {
    while (isUnderWay(status.job)) {
      fill(place, progressCard(status.job));
      await pause(POLL_PAUSE);
      status = await ask("status");
    }
    await (status.results ? showResults() : showForm(status.job));
  } catch (error) {
    fill(place, failure(error));
  }
}

function progressCard({ state, progress, messages, seconds }) {
  const stage = state === "stopping" ? "stopping" : progress.stage;
  const time = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  return el("div.card.verdict.notice",
    el("div.stack", el("h2", `${sentence(stage).slice(0, -1)}…`), messages.map((message) => el("p", sentence(message)))),
    figures([
      { label: stage === "reading sitemaps" ? "URLs listed" : "Done", value: progress.done },
      { label: "Waiting", value: progress.queued }, { label: "Errors", value: progress.errors }, { label: "Time", value: time },
    ]));
}
