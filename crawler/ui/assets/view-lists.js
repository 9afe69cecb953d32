// The views that are just one list, under the list's own name.

const LIST_VIEWS = {
  pages: ["Pages", "Every URL that the crawl found."],
  redirects: ["Redirects", "Each redirecting URL, followed to its end."],
  suggestions: ["Link suggestions", "For orphans and weakly linked pages: related pages that are well linked themselves."],
  extracted: ["Extracted values", "What --extract found on each page."],
  findings: ["Every finding", "Most urgent first."],
  links: ["Links between pages", "A page that links to a URL twice has one row."],
  outlinks: ["Links to files and other sites", "The images, scripts, style sheets and media that pages load, and their external links."],
  resources: ["Files and external URLs", "Each once, with what it responded."],
  fragments: ["Broken fragments", "Links to a #fragment that the page lacks."],
  listings: ["Listed URLs", "What the site's existing sitemaps list."],
  waste: ["Wasted requests", "What bots fetched that was a redirect, an error, a filter or a trap."],
  changes: ["Changes", "The URLs that this run adds to the sitemaps, changes and removes, and its new and fixed findings."],
};

async function listView(name) {
  const [title, lead] = LIST_VIEWS[name];
  return [heading(title, [lead, " ", name === "changes" && unpublished()]), await grid(source.list(name))];
}

function heading(title, lead, ...more) {
  return el("header", el("h1", { tabindex: -1 }, title), lead && el("p.soft", lead), more);
}
