// Page through, copy and download lists. A list is rows of cells, the titles first; a cell is a string or a number.

const PAGE_ROWS = 15;

function download(blob, name) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name.replace(/[^\p{L}\p{N}.]+/gu, "_") });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const escaped = (text) =>
  text.replace(/[\p{Cc}\ufffe\uffff]/gu, " ").replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt()};`);
const cellOf = (text) => (/^-?[\d,.]+(e-\d+)?$/.test(text) ? Number(text.replaceAll(",", "")) : text);

// A spreadsheet pastes the HTML, whose cells say that they are text, so that SEPT2 stays no date and =1+1 no formula.
function putOnClipboard(event, rows) {
  const asText = `style="mso-number-format:'\\@'" sdnum="1033;0;@" data-sheets-numberformat='{"1":1}'`;
  const cell = (value) => (typeof value === "string" ? `<td ${asText}>${escaped(value)}</td>` : `<td>${value}</td>`);
  const html = rows.map((row) => `<tr>${row.map(cell).join("")}</tr>`).join("");
  event.clipboardData.setData("text/html", `<meta charset="utf-8"><table>${html}</table>`);
  event.clipboardData.setData(
    "text/plain",
    rows.map((row) => row.map((value) => `${value}`.replace(/[\t\r\n]/g, " ")).join("\t")).join("\n"),
  );
  event.preventDefault();
}

// The newer clipboard interface is closed to a page on a plain http server.
function copy(rows, status) {
  const listener = (event) => putOnClipboard(event, rows);
  status.textContent = "Copying";
  getSelection().selectAllChildren(status);
  document.addEventListener("copy", listener);
  status.textContent = document.execCommand("copy")
    ? `Copied ${plural(rows.length, "line")}.`
    : "The browser refused to copy.";
  document.removeEventListener("copy", listener);
  getSelection().removeAllRanges();
  setTimeout(() => status.replaceChildren(), 4000);
}

// `copies` are further lists to copy, by the text of their button.
function listTools(holder, name, rows, copies = {}) {
  const status = element("span", { role: "status" });
  const buttons = Object.entries({ ...copies, "Copy table": rows }).map(([text, of]) =>
    button(text, () => copy(of(), status)),
  );
  holder.append(
    ...buttons,
    button("Download for Excel", () => download(workbook(rows()), `${name()}.xlsx`)),
    status,
  );
}

function tableTools(holder, table, name) {
  const cells = (row) =>
    [...row.cells].map((cell) => (cell.matches("td.n") ? cellOf(cell.textContent) : cell.textContent));
  listTools(holder, name, () => [...table.rows].map(cells));
}

// CSV cannot say that a cell is text.
function workbook(rows) {
  const root = "http://schemas.openxmlformats.org";
  const [main, kinds] = [`${root}/spreadsheetml/2006/main`, `${root}/officeDocument/2006/relationships`];
  const type = (part, kind) =>
    `<Override PartName="/xl/${part}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${kind}+xml"/>`;
  const link = (kind, target) =>
    `<Relationships xmlns="${root}/package/2006/relationships"><Relationship Id="rId1" Type="${kinds}/${kind}" Target="${target}"/></Relationships>`;
  const cell = (value) =>
    typeof value === "string"
      ? `<c t="inlineStr"><is><t xml:space="preserve">${escaped(value)}</t></is></c>`
      : `<c><v>${value}</v></c>`;
  const cells = rows.map((row, place) => `<row r="${place + 1}">${row.map(cell).join("")}</row>`).join("");
  return zipped({
    "[Content_Types].xml":
      `<Types xmlns="${root}/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
      `<Default Extension="xml" ContentType="application/xml"/>${type("workbook", "sheet.main")}${type("worksheets/sheet1", "worksheet")}</Types>`,
    "_rels/.rels": link("officeDocument", "xl/workbook.xml"),
    "xl/workbook.xml": `<workbook xmlns="${main}" xmlns:r="${kinds}"><sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": link("worksheet", "worksheets/sheet1.xml"),
    "xl/worksheets/sheet1.xml": `<worksheet xmlns="${main}"><sheetData>${cells}</sheetData></worksheet>`,
  });
}

// Stored without compression. The format's fields are written as 16-bit words.
function zipped(files) {
  const crcs = Int32Array.from(range(256), (byte) =>
    range(8).reduce((crc) => (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0), byte),
  );
  const long = (value) => [value & 0xffff, value >>> 16];
  const [entries, directory] = [[], []];
  for (const [name, text] of Object.entries(files)) {
    const bytes = new TextEncoder().encode(text);
    const crc = ~bytes.reduce((sum, byte) => crcs[(sum ^ byte) & 255] ^ (sum >>> 8), -1);
    const fields = [20, 0, 0, 0, 33, ...long(crc), ...long(bytes.length), ...long(bytes.length), name.length, 0];
    directory.push(Uint16Array.of(0x4b50, 0x0201, 20, ...fields, 0, 0, 0, 0, 0, ...long(new Blob(entries).size)), name);
    entries.push(Uint16Array.of(0x4b50, 0x0403, ...fields), name, bytes);
  }
  const count = Object.keys(files).length;
  const end = Uint16Array.of(
    0x4b50,
    0x0605,
    0,
    0,
    count,
    count,
    ...long(new Blob(directory).size),
    ...long(new Blob(entries).size),
    0,
  );
  return new Blob([...entries, ...directory, end], {
    type: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
  });
}

// A column has a `title` and a `text(item)`. One of numbers also has a `key(item)`, which sorts first what matters most.
class PagedTable {
  constructor(name, choose, fileName, copies) {
    Object.assign(this, { name, choose, table: byId(`${name}-table`), sort: null, page: 0, chosen: null });
    this.previous = button("Previous", () => this.turn(this.page - 1));
    this.next = button("Next", () => this.turn(this.page + 1));
    this.place = element("span", {});
    byId(`${name}-pages`).append(this.previous, this.next, this.place);
    listTools(
      byId(`${name}-tools`),
      fileName,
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
    this.table.tHead.replaceChildren(element("tr", {}, ...columns.map((each, place) => this.heading(each, place))));
    this.turn(0);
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
    const cells = this.columns.map(({ title, key, text }) =>
      element("td", { class: key ? "n" : "", title: text(item), "data-title": title }, text(item)),
    );
    const row = Object.assign(element("tr", { tabindex: 0 }, ...cells), { item, onclick: () => this.choose(item) });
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
