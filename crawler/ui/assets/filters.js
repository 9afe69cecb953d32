// The controls above a list: the filters in force, and the panels that add a filter and choose the columns.

const TEST_WORDS = { is: "", not: "not", has: "contains", min: "at least", max: "at most", under: "in", at: "at" };

function valueLabel(column, value) {
  if (column.kind === "flag") return String(value) === "true" ? "Yes" : "No";
  if (column.kind === "url" && value) return short(isWeb(value) && value.split("/").length === 3 ? `${value}/` : value);
  return wordsFor(column.name, value)[0];
}

function filterLabel(list, { column: name, test, values }) {
  const column = list.columns.find((each) => each.name === name);
  const labels = values.map((value) => (test === "has" ? value : valueLabel(column, value)));
  return [el("span.soft", `${column.label}: `), TEST_WORDS[test], " ", el("bdi", labels.join(" or "))];
}

function filterChips(list, filters, change) {
  return filters.map((filter) => {
    const remove = () => change({ [keyOfFilter(filter)]: null });
    return el("button.chip", { type: "button", title: "Remove this filter", onclick: remove },
      el("span", filterLabel(list, filter)), el("span.cross", { "aria-hidden": "true" }, "×"));
  });
}

// `choicesWithout(name)` gives the choices in force, less the filters on that column.
function filterPanel(list, choicesWithout, change) {
  const columns = list.columns.filter(({ kind }) => !["internal", "places"].includes(kind));
  const controls = el("div.tools");

  async function offer(name) {
    const column = columns.find((each) => each.name === name);
    fill(controls, el("span.soft", "Counting…"));
    try {
      const offered = column && await controlsFor(list, column, choicesWithout(name), change);
      if (picker.value === name) fill(controls, offered);
    } catch (error) {
      fill(controls, failure(error));
    }
  }

  const picker = choose("Column to filter by", [["", "Filter by…"], ...columns.map(({ name, label }) => [name, label])], "", offer);
  return el("div.panel.stack", el("div.tools", picker), controls);
}

async function controlsFor(list, column, choices, change) {
  const { name } = column;
  if (column.kind === "number") {
    const least = el("input", { type: "number", step: "any", placeholder: "At least", "aria-label": "At least" });
    const most = el("input", { type: "number", step: "any", placeholder: "At most", "aria-label": "At most" });
    return smallForm([least, most], () => change({ [`${name}.min`]: least.value || null, [`${name}.max`]: most.value || null }));
  }
  if (column.kind === "text" || column.kind === "url") {
    const text = el("input", { placeholder: "Contains", "aria-label": "Contains", dir: "auto" });
    const has = () => change({ [`${name}.has`]: decoded(text.value).toLowerCase() || null });
    return [smallForm([text], has), button("Is empty", () => change({ [name]: "" })), button("Is not empty", () => change({ [`${name}.not`]: "" }))];
  }
  const values = column.kind === "finding" ? run.kinds.map((kind) => [kind.code]) : await list.values(choices, name);
  if (!values.length) return el("span.soft", "No row has a value here.");
  return values.slice(0, 200).map(([value, count]) => button(
    [el("bdi", valueLabel(column, asText(value))), count !== undefined && el("span.soft", ` ${number(count)}`)],
    () => change({ [name]: asText(value) })));
}

function smallForm(inputs, apply) {
  const onsubmit = (event) => {
    event.preventDefault();
    apply();
  };
  return el("form.tools", { onsubmit }, inputs, el("button.plain", "Apply"));
}

function columnPanel(list, shown, change) {
  const columns = list.columns.filter(({ kind }) => !["internal", "finding"].includes(kind));
  const onchange = () => change({ columns: boxes.filter((box) => box.checked).map((box) => box.value).join(",") || null });
  const boxes = columns.map((column) => el("input", { type: "checkbox", value: column.name, checked: shown.includes(column), onchange }));
  return el("div.panel.boxes", columns.map((column, index) => el("label", boxes[index], column.label)));
}
