// Runs before a page's own scripts, and tells when they have nothing more under way.
(() => {
  const QUIET_MS = 25; // without a new element
  const LONGEST_TIMER_MS = 1500; // later ones are for banners and polling
  const DEEPEST_TIMER = 3; // a timer set by a timer set by a timer is a loop
  const RESTLESS_MS = 2000; // a ticker never stops adding elements
  const EMPTY_MS = 1500; // a page with no text yet gets this long to show some

  const { setTimeout: later, clearTimeout: cancel, fetch: realFetch } = window;
  const now = performance.now.bind(performance);
  const timers = new Set();
  let requests = 0, depth = 0, changed = now(), answered = now();
  const done = () => { requests--; changed = answered = now(); };

  window.setTimeout = (callback, delay, ...rest) => {
    if (typeof callback !== "function") return later(callback, delay, ...rest);
    const own = depth + 1;
    const id = later(() => {
      if (timers.delete(id)) changed = now();
      depth = own;
      try { callback.apply(window, rest); } finally { depth = 0; }
    }, delay);
    if (own <= DEEPEST_TIMER && !(delay > LONGEST_TIMER_MS)) timers.add(id);
    return id;
  };
  window.clearTimeout = (id) => { timers.delete(id); cancel(id); };
  window.fetch = (...args) => { requests++; return realFetch(...args).finally(done); };
  const send = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (...args) {
    requests++;
    this.addEventListener("loadend", done, { once: true });
    return send.apply(this, args);
  };
  new MutationObserver((records) => {
    if (records.some(({ addedNodes }) => [...addedNodes].some((node) => node instanceof Element))) changed = now();
  }).observe(document, { childList: true, subtree: true });

  // Links in open shadow roots count for search engines, but outerHTML leaves them out.
  const shadows = (root) => [...root.querySelectorAll("*")].flatMap(
    ({ shadowRoot }) => (shadowRoot ? [shadowRoot.innerHTML, ...shadows(shadowRoot)] : []));
  const read = () => {
    document.querySelectorAll("noscript").forEach((node) => node.remove());
    const html = "<!doctype html>" + (document.documentElement?.outerHTML ?? "") + shadows(document).join("");
    return [html.toWellFormed(), location.href];
  };
  const isEmpty = () => document.scripts.length && !document.body?.innerText.trim() && !document.querySelector("a,img");
  const isSettled = () => {
    if (document.readyState !== "complete" || requests > 0) return false;
    if (now() - answered > RESTLESS_MS) return true;
    return !timers.size && now() - changed >= QUIET_MS && (now() - answered > EMPTY_MS || !isEmpty());
  };
  const settled = () => new Promise((resolve) => {
    const check = () => (isSettled() ? resolve(read()) : later(check, 10));
    check();
  });
  addEventListener("load", () => { changed = answered = now(); });
  Object.defineProperty(window, "__sitechart", { value: { read, settled } });
})();
