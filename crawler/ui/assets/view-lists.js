// The views that are just one list, under the list's own name. crawler/ui/lists.py declares them.

async function listView(name) {
  const { title, lead } = run.lists[name];
  return [heading(title, [lead, " ", name === "changes" && unpublished()]), await grid(source.list(name))];
}

function heading(title, lead, ...more) {
  return el("header", el("h1", { tabindex: -1 }, title), lead && el("p.soft", lead), more);
}
