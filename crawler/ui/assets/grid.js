// A list as a table, with search, filters, sorting, columns, pages and downloads. Its state is in the address.

const TYPING_PAUSE = 180; // milliseconds
const FEW_ROWS = 6; // which need no search, filter or choice of columns above them

// options:
//   where    filters that the view fixes        prefix   of its parameters in the address
//   hide     columns that `where` makes dull    show     columns to show besides the usual ones
//   sort     the order until the user chooses   size     rows on a page
//   empty    what to say if it has no rows
function grid(list, options = {}) {
  return new Grid(list, options).draw();
}

class Grid {
  constructor(list, { where = {}, prefix = "", hide = [], show = [], sort = "", size = 50, empty = "None." }) {
    this.list = list;
    this.options = { where, prefix: prefix && `${prefix}:`, hide, show, sort, empty };
    this.size = paper.rows || size;
    this.chips = el("div.tools.chips");
    this.panel = el("div");
    this.missing = el("div");
    this.table = el("div.scroll");
    this.foot = el("div.foot");
    this.node = el("div.card.stack.list", { "data-list": list.name });
    this.request = new AbortController();
  }

  async draw() {
    this.read();
    this.tools = this.toolbar();
    fill(this.node, this.tools, this.panel, this.chips, this.missing, this.table, this.foot);
    await this.refresh();
    return this.node;
  }

  read() {
    const { prefix, where, hide, show, sort } = this.options;
    const state = listState(this.list, prefix);
    state.filters = state.filters.filter((filter) => !(keyOfFilter(filter) in where));
    const isUsual = ({ name, shown, kind }) => (shown || show.includes(name) || name === state.sort
      || (kind === "number" && state.filters.some((filter) => filter.column === name))) && !hide.includes(name);
    this.state = state;
    this.columns = state.columns.length ? state.columns : this.list.columns.filter(isUsual);
    this.choices = {
      filters: [...filtersOf(where), ...state.filters],
      terms: searchTerms(state.search),
      sort: state.sort || sort.replace(/^-/, ""),
      descending: state.sort ? state.descending : sort.startsWith("-"),
    };
  }

  isNarrowed() {
    return this.state.filters.length > 0 || this.state.search !== "";
  }

  change(changes, how) {
    changeAddress(this.options.prefix, { page: null, ...changes }, how);
    this.read();
    return this.refresh();
  }

  // The rows are shown as soon as they come. Counting 50 million links can take longer than finding the first 50.
  async refresh() {
    this.request.abort();
    this.request = new AbortController();
    const { signal } = this.request;
    const offset = paper.rows ? 0 : (this.state.page - 1) * this.size;
    const search = this.state.search !== "" && el("span.chip.on-paper", el("span.soft", "Search: "), this.state.search);
    fill(this.chips, filterChips(this.list, this.state.filters, (changes) => this.change(changes)), search);
    this.node.setAttribute("aria-busy", "true");
    const failed = (error) => {
      if (signal.aborted) return;
      fill(this.table, failure(error));
      fill(this.foot);
      this.node.removeAttribute("aria-busy");
    };
    try {
      const rows = await this.list.rows(this.choices, columnsNeeded(this.list, this.columns), offset, this.size, signal);
      if (signal.aborted) return;
      if (!rows.length && offset) return await this.change({}, { replace: true });
      this.hasFew ??= rows.length <= FEW_ROWS && !offset && !this.isNarrowed() && this.list.name !== here().view;
      this.tools.hidden = this.hasFew;
      this.showRows(rows);
      fill(this.foot, el("p.soft", "Counting…"));
      const isWhole = rows.length < this.size && !source.isPartial;
      const count = isWhole ? { held: offset + rows.length, total: offset + rows.length } : this.list.count(this.choices, signal);
      const counting = Promise.resolve(count).then((counts) => signal.aborted || this.showCount(offset, rows.length, counts), failed);
      if (paper.rows) await counting;
    } catch (error) {
      failed(error);
    }
  }

  showRows(rows) {
    const focused = this.table.contains(document.activeElement) && document.activeElement.dataset.column;
    const isBlank = (column) => column.kind === "places" && rows.every((row) => !row[column.name].length);
    const columns = this.columns.filter((column) => !isBlank(column));
    const cell = (column, row) => {
      const content = cellContent(column, row);
      return el(`td.${column.kind}-cell${content === null ? ".blank" : ""}`, { "data-label": column.label }, content ?? NOTHING);
    };
    fill(this.table, rows.length > 0 && el(
      "table", el("thead", el("tr", columns.map((column) => this.head(column)))),
      el("tbody", rows.map((row) => el("tr", columns.map((column) => cell(column, row)))))));
    if (focused) this.table.querySelector(`[data-column="${focused}"]`)?.focus();
  }

  // Numbers start with the largest. Choosing a column again turns its order round.
  nextSort({ name, kind }) {
    const downwards = this.choices.sort === name ? !this.choices.descending : kind === "number";
    return (downwards ? "-" : "") + name;
  }

  head(column) {
    const { sort, descending } = this.choices;
    const isSorted = sort === column.name;
    const onclick = () => this.change({ sort: this.nextSort(column) });
    return el(`th.${column.kind}-cell`, { scope: "col", "aria-sort": isSorted && (descending ? "descending" : "ascending") },
      isSortable(column) && !paper.rows ? el("button", { type: "button", "data-column": column.name, onclick }, column.label) : column.label);
  }

  showCount(offset, shown, { held, total }) {
    const { noun } = this.list;
    let range = `${number(offset + 1)}–${number(offset + shown)} of ${counted(held, noun)}`;
    if (shown === held) range = counted(held, noun);
    else if (paper.rows) range = `The first ${number(shown)} of ${counted(held, noun)}. The report on screen has the rest.`;
    if (!held) range = total !== 0 ? "None in this file." : this.isNarrowed() ? "Nothing matches." : this.options.empty;
    const turn = (label, page, isPossible) => button(label, async () => {
      await this.change({ page: page > 1 ? page : null });
      if (this.node.getBoundingClientRect().top < 0) this.node.scrollIntoView();
    }, { disabled: !isPossible });
    const { page } = this.state;
    fill(this.foot,
      el("p.soft", { role: "status" }, range),
      held > this.size && el("div.tools", turn("Previous", page - 1, page > 1), turn("Next", page + 1, offset + shown < held)),
      this.hasFew && held > 0 && el("div.tools", this.savers()));
    fill(this.missing, held !== total && el("p.note.warning", prose(source.whatIsMissing(this.list, held, total))));
    this.node.removeAttribute("aria-busy");
  }

  toolbar() {
    let timer;
    const oninput = ({ target }) => {
      clearTimeout(timer);
      const address = location.hash; // by the end of the pause, a link may have left this view
      const search = () => location.hash === address && this.change({ q: target.value || null }, { replace: this.state.search !== "" });
      timer = setTimeout(search, TYPING_PAUSE);
    };
    const search = el("input", { type: "search", placeholder: "Search", "aria-label": "Search", dir: "auto", value: this.state.search, oninput });
    const apply = (changes) => {
      this.showPanel(null);
      this.change(changes);
    };
    const without = (name) => ({ ...this.choices, sort: "", filters: this.choices.filters.filter(({ column }) => column !== name) });
    const opener = (label, make) => button(label, ({ target }) => this.showPanel(target, make), { "aria-expanded": "false" });
    return el("div.tools.toolbar",
      this.list.columns.some((column) => column.searched) && search,
      opener("Filter", () => filterPanel(this.list, without, apply)),
      opener("Columns", () => columnPanel(this.list, this.columns, (changes) => this.change(changes))),
      el("span.when-narrow", opener("Sort", () => this.sortPanel(apply))),
      this.savers());
  }

  savers() {
    const saver = ([format, label]) => button(label, () => this.download(format), { title: `Download this list as ${label}` });
    return Object.entries(source.formats).map(saver);
  }

  // On a narrow screen the rows are stacked, and there are no heads to sort by.
  sortPanel(apply) {
    const sorter = (column) => button(column.label, () => apply({ sort: this.nextSort(column) }));
    return el("div.panel.tools", this.columns.filter(isSortable).map(sorter));
  }

  showPanel(opener, make) {
    const opens = opener?.getAttribute("aria-expanded") === "false";
    for (const each of this.tools.querySelectorAll("[aria-expanded]")) each.setAttribute("aria-expanded", opens && each === opener);
    fill(this.panel, opens && make());
  }

  async download(format) {
    try {
      await this.list.download(this.choices, this.columns, format);
    } catch (error) {
      fill(this.panel, failure(error));
    }
  }
}
