// Runs before a page's own scripts, and tells when they have nothing more under way: no request, no short timer, no
// animation frame or idle callback, and nothing that has yet to learn that it is in view. Each of these can also go on
// for ever, so each has a bound.
(() => {
  const QUIET_MS = 25; // without a new element
  const LONGEST_TIMER_MS = 1500; // later ones are for banners and polling
  const DEEPEST_TIMER = 3; // a timer set by a timer set by a timer is a loop
  const LONGEST_INTERVAL_MS = 500; // slower ones are clocks and carousels
  const MOST_TICKS = 3; // that are waited for, since each may cause the work that the next is to see
  const WORKER_START_MS = 5000; // on a busy machine it can take over two seconds
  const WORKER_MS = 500; // for a running worker's first message. Those of analytics never send one
  const RESTLESS_MS = 2000; // a ticker never stops adding elements
  const EMPTY_MS = 1500; // a page with no text yet gets this long to show some
  const FRAME_MS = 1000 / 60;
  const MOST_FRAMES = 180; // three seconds of them. What goes on after that is an animation
  const FRAMES_WORK_MS = 500; // an animation that is costly to draw is given up sooner,
  const LEAST_FRAMES = 10; // but never before this many, since on a busy machine everything seems costly
  const DEEPEST_SIGHT = 24; // sightings and requests that each led to the next. More is an endless scroll
  const WINDOW_PX = 10000; // about the height of Googlebot's window
  const EVERYWHERE = "5000000px"; // a margin around the window that no page outgrows, and that layout can still count

  const { setTimeout: later, clearTimeout: cancel, fetch: realFetch, requestAnimationFrame: nextFrame } = window;
  const now = performance.now.bind(performance);
  let changed = now(), answered = now();
  let frames = 0, framesWork = 0; // that we have run since the last answer
  // What the running code descends from. `sight` stays set after a callback, so that promises inherit it.
  let depth = 0, sight = 0;
  const progress = () => { changed = answered = now(); frames = framesWork = 0; };
  const descending = (callback, ownDepth) => {
    const ownSight = sight;
    return (...args) => {
      depth = ownDepth;
      sight = ownSight;
      try { callback.apply(window, args); } finally { depth = 0; }
    };
  };

  // Timers

  const timers = new Set();
  let fired = now(); // when one of those last did
  const awaited = (id) => { if (timers.delete(id)) changed = fired = now(); };
  window.setTimeout = (callback, delay, ...rest) => {
    if (typeof callback !== "function") return later(callback, delay, ...rest);
    const run = descending(callback, depth + 1);
    const id = later(() => { awaited(id); run(...rest); }, delay);
    if (depth < DEEPEST_TIMER && !(delay > LONGEST_TIMER_MS)) timers.add(id);
    return id;
  };
  const postTask = scheduler.postTask.bind(scheduler);
  scheduler.postTask = (callback, options) => {
    if (options?.delay) window.setTimeout(() => {}, options.delay); // stands for it among the timers
    return postTask(callback, options);
  };

  // Work that ends with an event is waited for as a timer is, since the event may never come. The time that it took is
  // the browser's, and does not count towards RESTLESS_MS.
  const until = (target, types) => {
    const id = window.setTimeout(() => {}, LONGEST_TIMER_MS), started = now();
    const ended = () => { answered += now() - Math.max(started, answered); awaited(id); };
    types.forEach((type) => target.addEventListener(type, ended, { once: true }));
    return target;
  };
  const { open } = IDBFactory.prototype, { transaction } = IDBDatabase.prototype, { postMessage } = MessagePort.prototype;
  IDBFactory.prototype.open = function (...args) { return until(open.apply(this, args), ["success", "error"]); };
  IDBDatabase.prototype.transaction = function (...args) {
    return until(transaction.apply(this, args), ["complete", "abort"]);
  };
  // React cuts a long render into slices, and sends itself a message for each.
  MessagePort.prototype.postMessage = function (...args) { changed = now(); postMessage.apply(this, args); };

  // An interval may be watching for the end of other work, so it gets one more tick after that.
  const repeat = window.setInterval;
  const lastTicks = new Map();
  let ticks = 0; // that we have waited for
  window.setInterval = (callback, delay, ...rest) => {
    if (typeof callback !== "function" || delay > LONGEST_INTERVAL_MS) return repeat(callback, delay, ...rest);
    const id = repeat(() => { lastTicks.set(id, now()); callback.apply(window, rest); }, delay);
    lastTicks.set(id, -1);
    return id;
  };
  window.clearTimeout = window.clearInterval = (id) => { timers.delete(id); lastTicks.delete(id); cancel(id); };
  const isBehind = (since) => [...lastTicks.values()].some((tick) => tick < since);
  const awaitTicks = async (since) => {
    ticks++;
    while (isBehind(since)) await pause();
    changed = now();
  };

  // Web workers. A script may be slow to arrive and a busy browser slow to run it, so a worker's time counts from its
  // start. A page cannot see that moment, and browser.py tells it.

  const silentWorkers = new Set();
  let startingWorkers = 0;
  let workersSince = 0; // not `answered`, which a page that polls would renew for ever
  const heard = (worker) => { if (silentWorkers.delete(worker)) changed = fired = now(); };
  window.Worker = class extends Worker {
    constructor(...args) {
      super(...args);
      silentWorkers.add(this);
      startingWorkers++;
      workersSince = now();
      ["message", "error"].forEach((type) => this.addEventListener(type, () => heard(this)));
    }

    terminate() {
      super.terminate();
      heard(this);
    }
  };
  const workerStarted = () => { startingWorkers--; workersSince = now(); progress(); };
  const awaitsWorker = () => silentWorkers.size
    && now() - workersSince < (startingWorkers > 0 ? WORKER_START_MS : WORKER_MS);

  // Requests. Those of an endless scroll are not sent, and the page is left waiting for them.

  let requests = 0;
  const begin = () => {
    const ownSight = sight && sight + 1;
    requests++;
    return () => { requests--; sight = ownSight; progress(); };
  };
  window.fetch = (...args) => (sight > DEEPEST_SIGHT ? new Promise(() => {}) : realFetch(...args).finally(begin()));
  const send = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (...args) {
    if (sight > DEEPEST_SIGHT) return;
    this.addEventListener("loadend", begin(), { once: true });
    send.apply(this, args);
  };

  // A script that is imported makes no request that we can see. browser.py serves it, and reads the page again
  // unless its address is among these.
  const scripts = new Set();
  new PerformanceObserver((list) => list.getEntries().forEach(({ name, initiatorType }) => {
    if (["script", "link", "other"].includes(initiatorType) && !scripts.has(name)) {
      scripts.add(name);
      changed = now();
    }
  })).observe({ type: "resource" });
  // In a busy browser that request is slow to reach browser.py. One of our own, sent after it, arrives after it.
  // That adds a tenth to the time. Without it, a fifth of the pages with a late import were read too soon.
  let flushed = 0;
  const flush = async () => {
    flushed = now();
    await realFetch(`${location.origin}/__sitechart`).catch(() => {});
  };

  // Animation frames and idle callbacks. A busy browser puts them off, and at 60 a second it would take seconds to tell
  // a chain from a loop. So once a page waits for nothing else we run them back to back, and move its clocks on to fit.

  let skipped = 0;
  const realDate = Date.now;
  performance.now = () => now() + skipped;
  Date.now = () => realDate() + Math.round(skipped);
  const tracked = (requestName, cancelName, argument) => {
    const { [requestName]: request, [cancelName]: withdraw } = window;
    const pending = new Map();
    const take = (id) => {
      const run = pending.get(id);
      pending.delete(id);
      withdraw(id);
      return run;
    };
    window[requestName] = (callback, options) => {
      const id = request((real) => { take(id)(argument(real)); }, options);
      pending.set(id, descending(callback, depth));
      return id;
    };
    window[cancelName] = (id) => { take(id); };
    const runAll = () => [...pending.keys()].forEach((id) => {
      try { take(id)?.(argument()); } catch (error) { reportError(error); }
    });
    return { pending, runAll };
  };
  const idlePeriod = (end = now() + FRAME_MS) => ({ didTimeout: false, timeRemaining: () => Math.max(0, end - now()) });
  const queues = [
    tracked("requestAnimationFrame", "cancelAnimationFrame", () => now() + skipped),
    tracked("requestIdleCallback", "cancelIdleCallback", (real) => real ?? idlePeriod()),
  ];
  const wantsFrame = () => queues.some(({ pending }) => pending.size)
    && frames < (framesWork < FRAMES_WORK_MS ? MOST_FRAMES : LEAST_FRAMES);
  const runFrame = async () => {
    const started = now();
    skipped += FRAME_MS;
    frames++;
    queues.forEach(({ runAll }) => runAll());
    framesWork += now() - started;
    await postTask(() => {}); // the page's promises and messages have their turn
    changed = now();
  };

  // What loads on sight. Observers are told that the whole page is in view, however long it is, and scripts that
  // measure the window are told that it is tall. A window that really was tall would have to be painted.

  window.innerHeight = WINDOW_PX;
  Object.defineProperty(VisualViewport.prototype, "height", { get: () => WINDOW_PX });
  const clientHeight = Object.getOwnPropertyDescriptor(Element.prototype, "clientHeight").get;
  Object.defineProperty(Element.prototype, "clientHeight", {
    get() { return this === document.documentElement ? WINDOW_PX : clientHeight.call(this); },
  });

  let isWatched = false, looked = 0, deepestSight = 0;
  let landing = null; // the page as it was when something first came into view
  window.IntersectionObserver = class extends IntersectionObserver {
    #sights;

    constructor(callback, options) {
      const sights = new WeakMap();
      super((entries, observer) => {
        const seen = entries.filter((entry) => entry.isIntersecting).map(({ target }) => sights.get(target));
        const { href } = location;
        if (seen.length) {
          const heading = document.querySelector("h1");
          landing ??= { href, heading, title: heading?.textContent };
          sight = seen.reduce((one, other) => Math.min(one, other));
          changed = now();
          if (sight > deepestSight) { deepestSight = sight; progress(); }
        }
        callback.call(observer, entries, observer);
        if (landing && location.href !== href) landing.stays = true;
      }, { ...options, rootMargin: EVERYWHERE, scrollMargin: EVERYWHERE });
      this.#sights = sights;
    }

    observe(target) {
      if (sight > DEEPEST_SIGHT) return;
      super.observe(target);
      this.#sights.set(target, sight + 1);
      isWatched = true;
      changed = now();
    }
  };
  window.ResizeObserver = class extends ResizeObserver {
    observe(...args) {
      super.observe(...args);
      isWatched = true;
      changed = now();
    }
  };
  // Observers hear only of what a real frame has laid out, and have heard by the frame after it.
  const look = async () => {
    looked = now();
    await new Promise((resolve) => nextFrame(() => nextFrame(resolve)));
  };
  // A long page may put the part that is in view into the address bar. That is no redirect: the page is still there.
  const address = () => {
    const stays = landing?.stays || (landing?.heading?.isConnected && landing.heading.textContent === landing.title);
    return stays ? landing.href : location.href;
  };

  // Reading the page

  new MutationObserver((records) => {
    for (const node of records.flatMap(({ addedNodes }) => [...addedNodes])) {
      if (node instanceof Element) changed = now();
      // A bundler loads a route's style sheet before its script.
      if (node instanceof HTMLLinkElement && node.rel === "stylesheet" && node.href && !node.sheet) {
        until(node, ["load", "error"]);
      }
    }
  }).observe(document, { childList: true, subtree: true });

  // Links in open shadow roots count for search engines, but outerHTML leaves them out.
  const shadows = (root) => [...root.querySelectorAll("*")].flatMap(
    ({ shadowRoot }) => (shadowRoot ? [shadowRoot.innerHTML, ...shadows(shadowRoot)] : []));
  const read = () => {
    document.querySelectorAll("noscript").forEach((node) => node.remove());
    const html = "<!doctype html>" + (document.documentElement?.outerHTML ?? "") + shadows(document).join("");
    return [html.toWellFormed(), address()];
  };
  const isEmpty = () => document.scripts.length && !document.body?.innerText.trim() && !document.querySelector("a,img");
  const isQuiet = () => now() - changed >= QUIET_MS && (now() - answered > EMPTY_MS || !isEmpty());
  const pause = () => new Promise((resolve) => later(resolve, 10));
  const settled = async (hasMore) => {
    if (hasMore) { workersSince = now(); progress(); } // it may be a worker's script
    for (;;) {
      const isRestless = now() - answered > RESTLESS_MS;
      const lastWork = Math.max(answered, fired);
      if (document.readyState !== "complete" || requests > 0 || (timers.size && !isRestless)) await pause();
      else if (awaitsWorker()) await pause();
      else if (ticks < MOST_TICKS && isBehind(lastWork)) await awaitTicks(lastWork);
      else if (wantsFrame()) await runFrame();
      else if (isWatched && looked < (isRestless ? answered : changed)) await look();
      else if (!isRestless && isQuiet() && flushed <= changed) await flush();
      else if (isRestless || isQuiet()) return [...read(), [...scripts]];
      else await pause();
    }
  };
  addEventListener("load", progress);
  Object.defineProperty(window, "__sitechart", { value: { read, settled, workerStarted } });
})();
