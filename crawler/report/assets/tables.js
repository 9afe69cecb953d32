// A table to search, filter, sort and page through.
// columns: {label, value(row), show?(row), kind?}; filters: {label: row => value}; total: rows in the CSV file.
function table({ name, rows, columns, filters = {}, size = 15, total = rows.length, file }) {
  let [first, order, direction, matching] = [0, null, 1, rows];
  const body = el("tbody");
  const status = el("p.soft.small", { role: "status", style: "margin-right:auto" });
  const search = el("input", { type: "search", placeholder: `Search ${name}`, "aria-label": `Search ${name}`, oninput: sift });
  const selects = Object.entries(filters).map(([label, valueOf]) => {
    const values = [...new Set(rows.map(valueOf))].filter((value) => value !== null);
    values.sort(new Intl.Collator("en", { numeric: true }).compare);
    const options = values.slice(0, 500).map((value) => el("option", String(value)));
    const select = el("select", { "aria-label": label, onchange: sift }, el("option", { value: "" }, `${label}: all`), options);
    return { label, valueOf, select };
  });
  const step = (label, by) => el("button.plain", { onclick: () => { first += by * size; draw(); } }, label);
  const [back, onward] = [step("Previous", -1), step("Next", 1)];
  const heads = columns.map((column, index) => el(
    `th.${column.kind ?? "text"}`, { scope: "col" }, el("button", { onclick: () => sortBy(index) }, column.label)));

  function sortBy(index) {
    [order, direction] = [index, order === index ? -direction : 1];
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[index].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    sift();
  }

  function sift() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = selects.filter(({ select }) => select.value);
    matching = rows.filter((row) => {
      if (!chosen.every(({ valueOf, select }) => String(valueOf(row)) === select.value)) return false;
      const text = words.length ? columns.map((column) => column.value(row)).join(" ").toLowerCase() : "";
      return words.every((word) => text.includes(word));
    });
    if (order !== null) {
      const { value } = columns[order];
      const compare = (a, b) => (a === null) - (b === null) || direction * ((a > b) - (a < b));
      matching.sort((a, b) => compare(value(a), value(b)));
    }
    first = 0;
    draw();
  }

  function cell(column, row) {
    const value = column.value(row);
    const shown = column.show ? column.show(row) : typeof value === "number" ? number(value) : value;
    return el(`td.${column.kind ?? "text"}`, shown);
  }

  function draw() {
    const visible = matching.slice(first, first + size);
    body.replaceChildren(...visible.map((row) => el("tr", columns.map((column) => cell(column, row)))));
    const range = visible.length ? `${number(first + 1)}–${number(first + visible.length)} of ${number(matching.length)}` : "No match";
    status.replaceChildren(`${range}.`);
    if (total > rows.length) {
      status.append(` This page holds ${number(rows.length)} of ${number(total)}; all are in `, el("a", { href: file }, file), ".");
    }
    [back.disabled, onward.disabled] = [first === 0, first + size >= matching.length];
  }

  draw();
  const long = rows.length > size || total > rows.length;
  const node = el(
    "div.stack",
    (long || selects.length > 0) && el("div.tools", search, selects.map(({ select }) => select)),
    el("div.scroll", el("table", { "aria-label": name }, el("thead", el("tr", heads)), body)),
    (long || selects.length > 0) && el("div.tools", status, back, onward));
  node.showOnly = (label, value) => {
    search.value = "";
    for (const each of selects) {
      const wanted = each.label === label ? String(value) : "";
      if (![...each.select.options].some((option) => option.value === wanted)) each.select.append(el("option", wanted));
      each.select.value = wanted;
    }
    sift();
    node.closest("section").scrollIntoView();
    search.focus({ preventScroll: true });
  };
  return node;
}
