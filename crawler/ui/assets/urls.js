// URLs as people read and paste them. They are stored escaped; they are shown and searched decoded.

const ESCAPES = /(?:%[0-9A-Fa-f]{2})+/g;
// Decoding these would make two URLs look alike: they have a meaning in a URL, or cannot be seen.
const STAYS_ESCAPED = /[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}%/?#&=+;:@,$!'()*]/gu;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;

function decoded(text, finish = (characters) => characters) {
  return text.replace(ESCAPES, (escapes) => {
    try {
      return finish(decodeURIComponent(escapes));
    } catch {
      return escapes; // not UTF-8
    }
  });
}

function escaped(character) {
  return [...new TextEncoder().encode(character)].map((byte) => `%${byte.toString(16).toUpperCase().padStart(2, "0")}`).join("");
}

const readable = (url) => decoded(url, (characters) => characters.replace(STAYS_ESCAPED, escaped));
const isWeb = (url) => /^https?:\/\//.test(url);

function short(url) {
  const isOnSite = url.startsWith(`${run.origin}/`) && !url.startsWith(`${run.origin}//`);
  return readable(isOnSite ? url.slice(run.origin.length) : url);
}

// Each part of a right-to-left URL is isolated, or the browser would swap the folders around.
function inOrder(text) {
  const parts = RIGHT_TO_LEFT.test(text) ? text.split(/([/?&=#])/).map((part) => el("bdi", part)) : text;
  return el("span.url", { dir: "ltr" }, parts);
}

function urlLink(url) {
  if (!isWeb(url) && !run.sitemaps.includes(url)) return inOrder(url);
  const address = run.sitemaps.includes(url) ? addressOf("listings", { sitemap: url }) : addressOf("url", { u: url });
  return el("a", { href: address, title: url }, inOrder(short(url)));
}

// A sentence of ours, with its URLs made readable and its `commands` and --options set apart.
function prose(text) {
  return text.split(/(`[^`]+`|(?<![^ ])--[a-z][a-z-]*[a-z]|https?:\/\/[^\s"<>]*[^\s"<>.,;:')])/).map((part, index) => {
    if (index % 2 === 0) return part;
    return isWeb(part) ? urlLink(part) : el(part.startsWith("--") ? "code.option" : "code", part.replaceAll("`", ""));
  });
}

function isDropped(pair) {
  const name = pair.split("=")[0];
  const asRegex = (pattern) => pattern.replace(/[.+^${}()|\\]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".");
  return run.droppedParams.some((pattern) => new RegExp(`^${asRegex(pattern)}$`, "i").test(name));
}

// A pasted URL without its fragment and tracking parameters, as the crawl would have stored it.
function tidied(url) {
  const [, path, query = ""] = url.match(/^([^?#]*)(?:\?([^#]*))?/);
  const kept = query.split("&").filter((pair) => pair && !isDropped(pair));
  return kept.length ? `${path}?${kept.join("&")}` : path;
}

// What a row must contain. A URL is one term, whatever its scheme and www; other text is a term for each word.
function searchTerms(typed) {
  const text = typed.trim().normalize("NFC");
  const isUrl = /^(https?:\/\/|\/|[^\s/]+\.[^\s/]+\/)/i.test(text);
  const terms = isUrl ? [tidied(asRequested(text)).replace(/^(https?:\/\/)?(www\.)?/i, "")] : text.split(/\s+/);
  return terms.map((term) => decoded(term).toLowerCase()).filter(Boolean);
}

const asRequested = (text) => (/^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text).href : text);
