// A long table, shown a page at a time, which can be sorted, copied and downloaded.

const PAGE_ROWS = 15;

// A column has a `title` and a `text(item)`. One of numbers also has a `key(item)`, which sorts first what matters most.
// One that `isOnlyExported` is left off the screen, as is one that `isSpare` if room is short.
// `style` is the class of its cells.
class PagedTable {
  constructor(name, choose, describe, copies) {
    Object.assign(this, { name, choose, table: byId(`${name}-table`), sort: null, page: 0, chosen: null });
    this.previous = button("Previous", () => this.turn(this.page - 1));
    this.next = button("Next", () => this.turn(this.page + 1));
    this.place = element("span", {});
    byId(`${name}-pages`).append(this.previous, this.next, this.place);
    listTools(
      byId(`${name}-tools`),
      describe,
      () => [this.columns.map(({ title }) => title), ...this.items.map((item) => this.cells(item))],
      copies,
    );
    this.table.oncopy = (event) => this.copyRow(event);
    document.body.addEventListener("copy", (event) => event.target === document.body && this.copyRow(event));
  }

  cells(item) {
    return this.columns.map(({ key, text }) => (key ? cellOf(text(item)) : text(item)));
  }

  copyRow(event) {
    const row = document.activeElement;
    if (this.table.contains(row) && "item" in row && getSelection().isCollapsed)
      putOnClipboard(event, [this.cells(row.item)]);
  }

  show(columns, items) {
    Object.assign(this, { columns, unsorted: items, items });
    const column = columns.find(({ title }) => title === this.sort?.title);
    if (column) {
      const [keys, sign] = [items.map(column.key ?? column.text), this.sort.reversed ? -1 : 1];
      const compare = column.key ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
      const isMissing = (key) => key === "" || Number.isNaN(key);
      const order = range(items.length).sort(
        (a, b) => isMissing(keys[a]) - isMissing(keys[b]) || sign * compare(keys[a], keys[b]) || 0,
      );
      this.items = order.map((place) => items[place]);
    }
    this.layOut(columns.filter(({ isOnlyExported }) => !isOnlyExported));
  }

  layOut(shown) {
    this.shown = shown;
    this.table.tHead.replaceChildren(element("tr", {}, ...shown.map((each, place) => this.heading(each, place))));
    this.turn(0);
    const spare = shown.findLast(({ isSpare }) => isSpare);
    if (spare && this.table.offsetWidth > this.table.parentNode.clientWidth)
      this.layOut(shown.filter((column) => column !== spare));
  }

  heading({ title, key, falls = false }, place) {
    const isSorted = this.sort?.title === title;
    const sort = () => {
      this.sort = { title, reversed: isSorted && !this.sort.reversed };
      this.show(this.columns, this.unsorted);
      this.table.querySelectorAll("th button")[place].focus();
    };
    const order = !isSorted ? "none" : this.sort.reversed !== falls ? "descending" : "ascending";
    return element(
      "th",
      { class: key ? "n" : "", "aria-sort": order },
      button(title, sort, { title: "Sort by this column" }),
    );
  }

  row(item) {
    const cells = this.shown.map(({ title, key, text, style = "" }) =>
      element("td", { class: key ? "n" : style, title: text(item), "data-title": title }, text(item)),
    );
    const row = Object.assign(element("tr", { tabindex: 0 }, ...cells), { item });
    // A click that the keyboard made has no count.
    row.onclick = (event) => this.choose(item, event.detail ? null : "keys");
    row.onkeydown = (event) => {
      const target = { Enter: row, " ": row, ArrowDown: row.nextSibling, ArrowUp: row.previousSibling }[event.key];
      if (!target || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      target.focus();
      target.click();
    };
    return row;
  }

  turn(page) {
    const [start, total] = [page * PAGE_ROWS, this.items.length];
    const items = this.items.slice(start, start + PAGE_ROWS);
    this.page = page;
    this.table.tBodies[0].replaceChildren(...items.map((item) => this.row(item)));
    this.previous.disabled = start === 0;
    this.next.disabled = start + PAGE_ROWS >= total;
    this.place.textContent = total
      ? `${thousands(start + 1)} to ${thousands(start + items.length)} of ${thousands(total)}`
      : "";
    byId(`${this.name}-rows`).textContent =
      total > items.length ? `Rows ${this.place.textContent} are printed. The page can download them all.` : "";
    this.mark(this.chosen);
  }

  // An item that is not on this page stands at the foot, if the table has one.
  mark(item) {
    this.chosen = item;
    const isOnPage = [...this.table.tBodies[0].rows].some((row) => row.item === item);
    this.table.tFoot?.replaceChildren(...(item === null || isOnPage ? [] : [this.row(item)]));
    for (const row of this.table.rows) row.classList.toggle("chosen", row.item === item);
  }

  reveal(item) {
    const page = Math.floor(this.items.indexOf(item) / PAGE_ROWS);
    if (page >= 0 && page !== this.page) this.turn(page);
    this.mark(item);
  }
}
