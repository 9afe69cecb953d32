// The structure of the site: its folders as a tree that opens, and its sections by size and health.

const FOLDERS_SHOWN = 50; // in each folder, until the user asks for more
const PAGES_SHOWN = 12;
const MOST_FOLDERS = 3200;
const TILES_SHOWN = 60;

async function structureView() {
  const lead = tally("pages", { low_value: true }) > 0 && "URLs of low value, such as filters and traps, are not counted here.";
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
  const fromHere = () => inOrder(readable(folder.first.slice(url.length - folder.name.length)));
  const name = isPage ? el("a.leaf", { href: addressOf("url", { u: folder.first }) }, fromHere()) : opener;
  if (!isPage) await show(startsOpen !== turned().includes(url));
  const health = el(`i.health.${toneOfHealth(folder.faulty, folder.urls)}`);
  return el("li", el("div.branch",
    el("span", indented(level), name),
    el("span", count(folder.urls)), el("span", count(folder.included, { included: true })),
    el("span", count(folder.faulty, { "fault.not": "" }), health)), below);
}

// Single pages would bury the folders among them, so at first only a few are shown.
async function branchesOf(folder, url, level, limit = FOLDERS_SHOWN) {
  const children = await source.folders(url, limit);
  const folders = children.filter((child) => child.urls > 1);
  const shown = limit > FOLDERS_SHOWN ? children : children.slice(0, folders.length + PAGES_SHOWN);
  const rest = folder.urls - sum(shown, (child) => child.urls);
  const hasMore = (shown.length < children.length || children.length === limit) && limit < MOST_FOLDERS;
  const isOwn = !hasMore && children.length < limit && (!source.isPartial || rest === 1);
  const list = el("ul");

  async function showMore() {
    list.replaceWith(await branchesOf(folder, url, level, Math.min(limit * 4, MOST_FOLDERS)).catch(failure));
  }

  let last = link(addressOf("pages", { "url.under": url, ...REAL_PAGES }), `and ${counted(rest, "more URL")}`);
  if (hasMore) last = el("button", { type: "button", onclick: showMore }, `Show more (${counted(rest, "URL")})`);
  if (isOwn) last = link(addressOf("pages", { "url.at": url, ...REAL_PAGES }), `${counted(rest, "URL")} of the folder itself`);
  return fill(list,
    await Promise.all(shown.map((child) => branch(child, `${url}/${child.name}`, level))),
    rest > 0 && el("li", el("div.branch", el("span", indented(level), el("span.leaf.rest", last)))));
}

const indented = (level) => ({ style: { paddingLeft: `${Math.min(level, 8) * 0.9}rem` } });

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
    ...(run.orphansChecked ? [{ name: "unlisted", label: "Not in the existing sitemaps", where: { sitemap_status: "unlisted" } }] : []),
  ];
  return section("Sections", "Each has its own files in the generated sitemaps, so Search Console reports on each.",
    tiles.length > 1 && card(treemap(tiles.slice(0, TILES_SHOWN)), tiles.length > TILES_SHOWN && el("p.soft.small", `The largest ${TILES_SHOWN}.`)),
    await tallyGrid({ name: "sections", noun: "section", list: "pages", by: "section", label: "Section", where: REAL_PAGES, counts }));
}
