// Everything on the page is built here, from text nodes: a site's text is never read as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const { summary } = data;
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// el("p.soft", {title: "..."}, child, ...)
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) {
      if (key.startsWith("on")) node[key] = value;
      else node.setAttribute(key, value);
    }
  }
  node.append(...children.flat(2).filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

const siteOrigin = new URL(summary.site).origin;
const short = (text) => text.replaceAll(`${siteOrigin}/`, "/");
const tag = (tone, text) => el(`span.tag.${tone}`, text);
const TONES = {
  included: "good", gone: "error", unavailable: "error", "soft-404": "error",
  redirect: "warning", trap: "warning", duplicate: "warning", orphan: "warning",
};
const toneOf = (verdict) => TONES[verdict] ?? "notice";
