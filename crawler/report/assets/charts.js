// rows: [label, count, tone]
function barChart(title, rows, onPick) {
  const most = Math.max(...rows.map(([, count]) => count));
  const bars = rows.map(([label, count, tone]) => el(
    `button.bar.${tone}`, { onclick: () => onPick(label) },
    el("span", label), el("i", { style: `width:${(100 * count) / most}%` }), el("span", number(count))));
  return el("div.card.stack", el("h3", title), bars.length ? bars : el("p.soft", "None."));
}

// The existing sitemap and the link graph as two spans over the groups of URLs that each holds.
function overlap(counts, onPick) {
  const unfit = counts.listed - counts.ok - counts.orphans - counts.unproven;
  const groups = [
    { name: "Listed, but not indexable", count: unfit, tone: "error", listed: true },
    { name: "Orphans", count: counts.orphans, tone: "warning", listed: true },
    { name: "Not reached, unproven", count: counts.unproven, tone: "idle", listed: true },
    { name: "Listed and reached", count: counts.ok, tone: "good", listed: true, reached: true },
    { name: "Reached, but not listed", count: counts.unlisted, tone: "notice", reached: true },
  ].filter((group) => group.count);
  const span = (key, label, place) => {
    const [first, last] = [groups.findIndex((group) => group[key]), groups.findLastIndex((group) => group[key])];
    const total = groups.reduce((sum, group) => sum + (group[key] ? group.count : 0), 0);
    const style = `grid-column:${first + 1}/${last + 2};grid-row:${place === "below" ? 4 : 1}`;
    return first >= 0 && el(`div.brace.${place}`, { style }, `${label}: ${number(total)}`);
  };
  const whole = groups.reduce((sum, group) => sum + group.count, 0);
  const columns = groups.map((group) => `minmax(min(7.5rem,18%),${(100 * group.count) / whole}fr)`).join(" ");
  return el(
    "div.overlap", { style: `grid-template-columns:${columns}` },
    span("listed", "Existing sitemap", "above"),
    groups.map(({ name, count, tone }) => [
      el(`button.block.${tone}`, { onclick: () => onPick(name), "aria-label": `${name}: ${count}` }, number(count)),
      el("span.name.soft", name),
    ]),
    span("reached", "Indexable and reached by the crawl", "below"));
}

// Squarified layout (Bruls, Huizing and van Wijk): a strip takes tiles while that makes its worst one squarer.
function squarify(areas, width, height) {
  const tiles = [];
  let [x, y] = [0, 0];
  const worst = (strip, side) => {
    const depth = strip.reduce((a, b) => a + b) / side;
    return Math.max(...strip.map((area) => Math.max(depth ** 2 / area, area / depth ** 2)));
  };
  for (let next = 0; next < areas.length;) {
    const upright = width - x >= height - y;
    const side = upright ? height - y : width - x;
    const strip = [areas[next++]];
    while (next < areas.length && worst([...strip, areas[next]], side) <= worst(strip, side)) strip.push(areas[next++]);
    const depth = strip.reduce((a, b) => a + b) / side;
    let along = 0;
    for (const area of strip) {
      const length = area / depth;
      tiles.push(upright ? [x, y + along, depth, length] : [x + along, y, length, depth]);
      along += length;
    }
    if (upright) x += depth; else y += depth;
  }
  return tiles;
}

const HEALTH = [[0.02, "good", "under 2% faulty"], [0.15, "warning", "2 to 15%"], [Infinity, "error", "over 15%"]];

function treemap(sections, onPick) {
  const [width, height] = [1060, 352];
  const shown = sections.slice(0, 80);
  const total = shown.reduce((sum, section) => sum + section.urls, 0);
  const tiles = squarify(shown.map((section) => (section.urls / total) * width * height), width, height);
  const buttons = tiles.map(([x, y, w, h], index) => {
    const { name, urls, unhealthy } = shown[index];
    const [, tone] = HEALTH.find(([limit]) => unhealthy / urls < limit);
    const detail = counted(urls, "URL") + (unhealthy ? `, ${number(unhealthy)} faulty` : "");
    const style = `left:${(100 * x) / width}%;top:${(100 * y) / height}%;width:${(100 * w) / width}%;height:${(100 * h) / height}%`;
    return el(
      `button.${tone}`, { style, title: `${name}: ${detail}`, "aria-label": `${name}: ${detail}`, onclick: () => onPick(name) },
      w > 56 && h > 30 && el("b", name), w > 56 && h > 48 && el("span", detail));
  });
  return [el("div.treemap", buttons), el("div.legend", HEALTH.map(([, tone, label]) => tag(tone, label)))];
}
