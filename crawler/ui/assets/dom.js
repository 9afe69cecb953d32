// Every node of the page is built here, and text becomes only text nodes: a site's words are never read as markup.

const SVG_TAGS = new Set(["svg", "polyline"]);

// el("p.soft", {title: "...", style: {width: "50%"}, onclick}, child, ...). Children may be nested arrays, and those
// that are null, undefined or false are skipped.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) {
      if (key.startsWith("on")) node[key] = value;
      else if (key === "style") Object.assign(node.style, value); // the content policy forbids the attribute
      else if (isPresent(value)) node.setAttribute(key, value === true ? "" : value);
    }
  }
  return fill(node, children);
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return node;
}

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const number = (value) => NUMBERS.format(value);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
const sum = (items, valueOf) => items.reduce((total, item) => total + (valueOf(item) ?? 0), 0);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

const day = (time) => new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
const moment = (time) => `${new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short", timeZone: "UTC" })} UTC`;

const tag = (tone, text) => el(`span.tag.${tone || "idle"}`, text);
const link = (address, ...content) => el("a", { href: address }, content);
const button = (label, onclick, more = {}) => el("button.plain", { type: "button", onclick, ...more }, label);
const card = (...content) => el("div.card.stack", content);
const section = (title, lead, ...content) => el(
  "section", { "aria-label": title }, el("div.heading", el("h2", title), lead && el("p.soft", lead)), content);
const failure = (error) => el("p.note.error", { role: "alert" }, sentence(error.message).replaceAll("`", ""));

// options: [value, label]
function choose(label, options, chosen, onchange) {
  const nodes = options.map(([value, text]) => el("option", { value, selected: String(value) === String(chosen) }, text));
  return el("select", { "aria-label": label, onchange: (event) => onchange?.(event.target.value) }, nodes);
}

function saveFile(name, blob) {
  const address = URL.createObjectURL(blob);
  el("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
