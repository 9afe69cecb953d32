// The charts. Each part of one is a link to the list of what it counts.

// bars: {label, count, tone, address}
function barChart(title, bars, note) {
  const most = Math.max(...bars.map((bar) => bar.count));
  const nodes = bars.map(({ label, count, tone, address }) => el(
    `a.bar.${tone || "notice"}`, { href: address },
    el("span", label), el("span", el("i", { style: { width: `${(100 * count) / most}%` } })), el("span.count", number(count))));
  return card(el("h3", title), nodes.length ? el("div.bars", nodes) : el("p.soft", "None."), note && el("p.soft.small", note));
}

// One bar for each value of a counted column.
function barsOf(list, column, where = {}) {
  return tallyBy(list, column, where).map(([value, count]) => {
    const [label, tone] = wordsFor(column, value);
    return { value, label, tone, count, address: addressOf(list, { ...where, [column]: value }) };
  });
}

// figures: {label, value, address}
function figures(items) {
  return el("div.figures", items.map(({ label, value, address }) => el(
    address ? "a" : "div", { href: address }, el("b", typeof value === "number" ? number(value) : value), el("span", label))));
}

// The existing sitemaps and the link graph, as two spans over the groups of URLs that each holds.
// groups: {label, count, tone, address, listed, reached}; spans: {key, label, address}
function overlap(groups, [above, below]) {
  const span = ({ key, label, address }, place) => {
    const first = groups.findIndex((group) => group[key]);
    const last = groups.findLastIndex((group) => group[key]);
    const total = sum(groups, (group) => (group[key] ? group.count : 0));
    const style = { gridColumn: `${first + 1}/${last + 2}` };
    return first >= 0 && el(`a.brace.${place}`, { href: address, style }, `${label}: ${number(total)}`);
  };
  const whole = sum(groups, (group) => group.count);
  const widths = groups.map((group) => `minmax(min(7.5rem, ${90 / groups.length}%), ${(100 * group.count) / whole}fr)`);
  return el("div.overlap", { style: { gridTemplateColumns: widths.join(" ") } },
    span(above, "above"),
    groups.map(({ label, count, tone, address }) => el(`a.group.${tone}`, { href: address }, el("b", number(count)), el("span", label))),
    span(below, "below"));
}

// Squarified layout (Bruls, Huizing and van Wijk): a strip takes tiles while that makes its worst one squarer.
function squarify(areas, width, height) {
  const tiles = [];
  let x = 0;
  let y = 0;
  const worst = (strip, side) => {
    const depth = sum(strip, Number) / side;
    return Math.max(...strip.map((area) => Math.max(depth ** 2 / area, area / depth ** 2)));
  };
  for (let next = 0; next < areas.length;) {
    const upright = width - x >= height - y;
    const side = upright ? height - y : width - x;
    const strip = [areas[next++]];
    while (next < areas.length && worst([...strip, areas[next]], side) <= worst(strip, side)) strip.push(areas[next++]);
    const depth = sum(strip, Number) / side;
    let along = 0;
    for (const area of strip) {
      const length = area / depth;
      tiles.push(upright ? [x, y + along, depth, length] : [x + along, y, length, depth]);
      along += length;
    }
    if (upright) x += depth;
    else y += depth;
  }
  return tiles;
}

const HEALTH = [[0.02, "good", "under 2% faulty"], [0.15, "warning", "2 to 15%"], [Infinity, "error", "over 15%"]];
const toneOfHealth = (faulty, urls) => HEALTH.find(([limit]) => faulty / urls < limit)[1];

// tiles: {label, count, faulty, address}, largest first
function treemap(tiles) {
  const width = Math.min(1060, innerWidth - 64);
  const height = 260; // as in charts.css
  const total = sum(tiles, (tile) => tile.count);
  const places = squarify(tiles.map((tile) => (tile.count / total) * width * height), width, height);
  const nodes = places.map(([x, y, w, h], index) => {
    const { label, count, faulty, address } = tiles[index];
    const detail = counted(count, "URL") + (faulty ? `, ${number(faulty)} faulty` : "");
    const percent = (part, whole) => `${(100 * part) / whole}%`;
    const style = { left: percent(x, width), top: percent(y, height), width: percent(w, width), height: percent(h, height) };
    return el(`a.${toneOfHealth(faulty, count)}`, { href: address, style, title: `${label}: ${detail}`, "aria-label": `${label}: ${detail}` },
      w > 56 && h > 30 && el("b", label), w > 72 && h > 50 && el("span", detail));
  });
  return [el("div.treemap", nodes), el("div.tools", HEALTH.map(([, tone, label]) => tag(tone, label)))];
}

// points: {value, label, address}, oldest first. The scale starts at zero, so a small change looks small.
function trend(title, tone, points) {
  const most = Math.max(1, ...points.map((point) => point.value));
  const x = (index) => (100 * index) / (points.length - 1);
  const y = (value) => 100 - (100 * value) / most;
  const line = el("polyline", { points: points.map((point, index) => `${x(index)},${y(point.value)}`).join(" ") });
  const dots = points.map(({ value, label, address }, index) => el(address ? "a.dot" : "span.dot", {
    href: address, title: `${label}: ${number(value)}`, "aria-label": address && `${title}, ${label}: ${number(value)}`,
    style: { left: `${x(index)}%`, top: `${y(value)}%` },
  }));
  const [first] = points;
  const last = points.at(-1);
  return el(`div.card.stack.${tone}`,
    el("div.spread", el("h3", title), el("span.count", number(last.value))),
    el("div.trend", el("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, line), dots),
    el("div.spread.soft.small", el("span", `${first.label}: ${number(first.value)}`), el("span", last.label)));
}
