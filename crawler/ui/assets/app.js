// The frame of the page, and the choice of a view by the address.

const VIEWS = {
  overview: overviewView, kinds: kindsView, finding: findingView, sitemaps: sitemapsView, structure: structureView,
  traffic: trafficView, history: historyView, differences: differencesView, url: urlView,
};

function viewNamed(name, params) {
  if (Object.hasOwn(VIEWS, name)) return VIEWS[name](params);
  return Object.hasOwn(run.lists, name) ? listView(name) : heading("No such view", link(addressOf("overview"), "Go to the overview"));
}

// Each entry of the menu, with its tabs: [view, label]. The first tab is the one that the entry opens.
function menu() {
  const ifAny = (name, label) => run.lists[name].total > 0 && [name, label];
  const entries = {
    Overview: [["overview"]],
    Findings: [["kinds", "By kind"], ifAny("findings", "Every finding")],
    Pages: [["pages", "All URLs"], ifAny("redirects", "Redirects"), ifAny("suggestions", "Link suggestions"), ifAny("extracted", "Extracted")],
    Links: [["links", "Between pages"], ifAny("outlinks", "To files and other sites"), ifAny("resources", "Files and external URLs"), ifAny("fragments", "Broken fragments")],
    Sitemaps: [["sitemaps", "Summary"], ifAny("listings", "Listed URLs")],
    Structure: [["structure", "Folders"], ifAny("types", "Page types"), ifAny("families", "URL families")],
    Traffic: [hasTraffic() && ["traffic", "Summary"], ifAny("waste", "Wasted requests")],
    History: [["history", "Runs"], !run.first && ["changes", "Changes"], run.kept?.length > 1 && ["differences", "Compare runs"]],
  };
  return Object.entries(entries).map(([label, tabs]) => ({ label, tabs: tabs.filter(Boolean) })).filter(({ tabs }) => tabs.length);
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
}

const frame = { links: el("div.menu"), main: el("main.view"), shown: 0 };

function drawFrame(actions, footer) {
  const theme = button("◐", switchTheme, { "aria-label": "Light or dark", title: "Light or dark" });
  for (const old of document.querySelectorAll("body > nav, body > footer")) old.remove();
  document.body.append(
    el("nav", el("div", el("b", "sitechart"), frame.links, el("div.tools", actions, theme))), frame.main, el("footer.soft.small", footer));
}

async function showView({ isFirst = false } = {}) {
  const turn = ++frame.shown;
  const { view, params } = here();
  const parent = { finding: "kinds", url: "pages" }[view] ?? view;
  const current = menu().find(({ tabs }) => tabs.some(([name]) => name === parent));
  const tab = (name, label, isCurrent) => el("a", { href: addressOf(name), "aria-current": isCurrent && "page" }, label);
  fill(frame.links, menu().map(({ label, tabs }) => tab(tabs[0][0], label, label === current?.label)));
  frame.main.setAttribute("aria-busy", "true");
  discardPaper();
  let content;
  try {
    content = await viewNamed(view, params);
  } catch (error) {
    content = [heading("This view cannot be shown"), failure(error)];
  }
  if (turn !== frame.shown) return;
  const hasTabs = current?.tabs.length > 1 && parent === view;
  const screenOnly = el("p.note.notice.on-paper", "This is only what was on the screen. The Print button in the page prints the rest too.");
  fill(frame.main, screenOnly, hasTabs && el("div.tabs", current.tabs.map(([name, label]) => tab(name, label, name === view))), content);
  frame.main.removeAttribute("aria-busy");
  const title = frame.main.querySelector("h1");
  document.title = view === "overview" ? `Site audit: ${siteName()}` : `${title.textContent} · ${siteName()}`;
  if (!isFirst) title.focus({ preventScroll: true });
  scrollTo(0, history.state?.scrolled ?? 0);
}

// A view is drawn anew on Back, so its place on the page is noted before a link leaves it.
function noteScrolling(event) {
  if (event.target.closest("a[href^='#']")) history.replaceState({ scrolled: scrollY }, "");
}

function begin(overview, rowSource) {
  run = prepareRun(overview);
  source = rowSource;
  drawFrame(button("Print", printView), [`Made by sitechart ${run.version} from run ${run.number}. `, prose(source.footnote())]);
  history.scrollRestoration = "manual";
  addEventListener("click", noteScrolling);
  addEventListener("popstate", () => showView());
  watchPrinting();
  return showView({ isFirst: true });
}
