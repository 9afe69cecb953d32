// All that a view shows is in the address, after the #, so it can be reloaded and sent, and Back works:
//   #/pages?verdict=gone&inlinks.min=10&q=shoes&sort=-inlinks&page=2&columns=url,title
// A `where` is the filters of such an address as an object: {verdict: "gone", "inlinks.min": 10}.
// On a view with several lists, the parameters of each but the main one have a prefix.

const TESTS = ["is", "not", "has", "min", "max", "under", "at"];
const asText = (value) => String(value ?? "");

function here() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { view: view || "overview", params: new URLSearchParams(query) };
}

function addressOf(view, where = {}) {
  const pairs = where instanceof URLSearchParams ? where
    : Object.entries(where).flatMap(([key, values]) => [values].flat().map((value) => [key, asText(value)]));
  const query = String(new URLSearchParams(pairs)).replace(/%2F|%3A|%2C/g, decodeURIComponent);
  return `#/${view}${query && `?${query}`}`;
}

function filtersOf(where) {
  return Object.entries(where).map(([key, values]) => {
    const [column, test = "is"] = key.split(".");
    return { column, test, values: [values].flat().map(asText) };
  });
}

const keyOfFilter = ({ column, test }) => (test === "is" ? column : `${column}.${test}`);

// What the address says of one list. Whatever does not fit the list is disregarded.
function listState(list, prefix) {
  const { params } = here();
  const get = (name) => params.get(prefix + name) ?? "";
  const named = (name) => list.columns.find((column) => column.name === name && column.kind !== "internal");
  const keys = [...new Set(params.keys())].filter((key) => key.startsWith(prefix));
  const where = Object.fromEntries(keys.map((key) => [key.slice(prefix.length), params.getAll(key)]));
  const sort = named(get("sort").replace(/^-/, ""));
  return {
    filters: filtersOf(where).filter(({ column, test }) => named(column) && TESTS.includes(test)),
    search: get("q"),
    sort: sort && isSortable(sort) ? sort.name : "",
    descending: get("sort").startsWith("-"),
    page: Math.max(1, parseInt(get("page"), 10) || 1),
    columns: get("columns").split(",").map(named).filter((column) => column && column.kind !== "finding"),
  };
}

const isSortable = (column) => !["finding", "places"].includes(column.kind);

// `changes` has the new values of some parameters; null removes one. Typing replaces its last step in the history.
function changeAddress(prefix, changes, { replace = false } = {}) {
  const { view, params } = here();
  for (const [key, values] of Object.entries(changes)) {
    params.delete(prefix + key);
    for (const value of values === null ? [] : [values].flat()) params.append(prefix + key, value);
  }
  history[replace ? "replaceState" : "pushState"](history.state, "", addressOf(view, params));
}
