// The structure of the site: its folders as a tree that opens, and its sections by size and health.

const FOLDERS_SHOWN = 50; // in each folder
const TILES_SHOWN = 60;

async function structureView() {
  const lead = tally("pages", { low_value: true }) > 0 && "Filters, actions and traps are not counted here.";
  return [heading("Structure", lead), await Promise.all([folderTree(), sections()])];
}

async function folderTree() {
  const count = (where) => tally("pages", { ...REAL_PAGES, ...where });
  const onlyHost = { name: run.origin, urls: count(), included: count({ included: true }), faulty: count({ "fault.not": "" }) };
  const hosts = run.hosts.length > 1 ? await source.folders("", run.hosts.length) : [onlyHost];
  const head = el("div.branch.soft", el("span", "Folder"), ["URLs", "In the sitemaps", "Faulty"].map((label) => el("span", label)));
  const branches = await Promise.all(hosts.map((host) => branch(host, host.name, 0, hosts.length === 1)));
  return section("Folders", "Faulty URLs are broken, redirecting, copies or orphans.", el("div.card.tree", head, el("ul", branches)));
}

// The folders that the user has turned, open or shut, are in the address.
async function branch(folder, url, level, startsOpen = false) {
  const turned = () => here().params.getAll("turned");
  const below = el("div");
  const where = { "url.under": url, ...REAL_PAGES };
  const count = (value, more) => (value ? link(addressOf("pages", { ...where, ...more }), number(value)) : el("span.soft", NOTHING));

  async function show(isOpen) {
    opener.setAttribute("aria-expanded", isOpen);
    fill(below, isOpen && await branchesOf(folder, url, level + 1).catch(failure));
  }

  function turn() {
    const others = turned().filter((each) => each !== url);
    changeAddress("", { turned: others.length < turned().length ? others : [...others, url] }, { replace: true });
    show(opener.getAttribute("aria-expanded") !== "true");
  }

  const opener = el("button.opener", { type: "button", onclick: turn }, inOrder(readable(folder.name) + (level ? "/" : "")));
  const isPage = folder.urls === 1 && level > 0;
  const name = isPage ? el("a.leaf", { href: addressOf("url", { u: folder.first }) }, inOrder(readable(folder.first.slice(url.length - folder.name.length)))) : opener;
  if (!isPage) await show(startsOpen !== turned().includes(url));
  const health = el(`i.health.${toneOfHealth(folder.faulty, folder.urls)}`);
  return el("li", el("div.branch",
    el("span", { style: { paddingLeft: `${Math.min(level, 8) * 0.9}rem` } }, name),
    el("span", count(folder.urls)), el("span", count(folder.included, { included: true })),
    el("span", count(folder.faulty, { "fault.not": "" }), health)), below);
}

async function branchesOf(folder, url, level) {
  const children = await source.folders(url, FOLDERS_SHOWN);
  const rest = folder.urls - sum(children, (child) => child.urls);
  const isCut = children.length === FOLDERS_SHOWN || source.isPartial && rest > 1;
  const text = isCut ? `and ${counted(rest, "more URL")}` : rest === 1 ? "the folder's own page" : `${counted(rest, "URL")} of the folder itself`;
  const own = isCut ? { "url.under": url } : { "url.at": url };
  const all = link(addressOf("pages", { ...own, ...REAL_PAGES }), text);
  return el("ul",
    await Promise.all(children.map((child) => branch(child, `${url}/${child.name}`, level))),
    rest > 0 && el("li", el("div.branch", el("span.rest", { style: { paddingLeft: `${Math.min(level, 8) * 0.9 + 1}rem` } }, all))));
}

async function sections() {
  const faulty = new Map(tallyBy("pages", "section", { ...REAL_PAGES, "fault.not": "" }));
  const tiles = tallyBy("pages", "section", { ...REAL_PAGES, "section.not": "" }).map(([name, count]) => (
    { label: name, count, faulty: faulty.get(name) ?? 0, address: addressOf("pages", { section: name, ...REAL_PAGES }) }));
  const faults = { broken: "Broken", redirect: "Redirects", duplicate: "Copies", orphan: "Orphans" };
  const counts = [
    { name: "urls", label: "URLs" },
    { name: "included", label: "In the sitemaps", where: { included: true } },
    ...Object.entries(faults).map(([fault, label]) => ({ name: fault, label, where: { fault } })),
    { name: "noindex", label: "Noindex", where: { verdict: "noindex" } },
    ...(run.orphansChecked ? [{ name: "unlisted", label: "Not in the existing sitemaps", where: { standing: "unlisted" } }] : []),
  ];
  return section("Sections", "Each has its own files in the generated sitemaps, so Search Console reports on each.",
    tiles.length > 1 && card(treemap(tiles.slice(0, TILES_SHOWN)), tiles.length > TILES_SHOWN && el("p.soft.small", `The largest ${TILES_SHOWN}.`)),
    await tallyGrid({ name: "sections", noun: "section", list: "pages", by: "section", label: "Section", where: REAL_PAGES, counts }));
}
