// Copy and download lists. A list is rows of cells, the titles first; a cell is a string or a number.

const LONGEST_NAME = 120;

function checksum(text) {
  const sum = [...text].reduce((sum, letter) => Math.imul(sum ^ letter.codePointAt(), 16777619), 2166136261);
  return (sum >>> 8).toString(16).padStart(6, "0");
}

// A name that had to be cut, or that lost a sign such as +, ends in a checksum of the whole, so that two stay apart.
function fileName(words, extension) {
  const whole = [data.title, ...words].filter(Boolean).join(" ");
  const name = short(whole, LONGEST_NAME).replace(/[^\p{L}\p{N}.-]+/gu, "_");
  const isWhole = name === whole.replace(/[ ,:_]+/g, "_");
  return `${name}${isWhole ? "" : `_${checksum(whole)}`}.${extension}`;
}

function download(blob, name) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const escaped = (text) =>
  text.replace(/[\p{Cc}\ufffe\uffff]/gu, " ").replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt()};`);

// A p-value below 1e-307 stays text, since a spreadsheet would make it 0.
function cellOf(text) {
  const match = /^-?[\d,.]+(?:e-(\d+))?$/.exec(text);
  return match && !(match[1] > 307) ? Number(text.replaceAll(",", "")) : text;
}

// A spreadsheet pastes the HTML, whose cells say that they are text, so that SEPT2 stays no date and =1+1 no formula.
function putOnClipboard(event, rows) {
  event.preventDefault();
  if (typeof rows === "string") return event.clipboardData.setData("text/plain", rows);
  const asText = `style="mso-number-format:'\\@'" sdnum="1033;0;@" data-sheets-numberformat='{"1":1}'`;
  const cell = (value) => (typeof value === "string" ? `<td ${asText}>${escaped(value)}</td>` : `<td>${value}</td>`);
  const html = rows.map((row) => `<tr>${row.map(cell).join("")}</tr>`).join("");
  event.clipboardData.setData("text/html", `<meta charset="utf-8"><table>${html}</table>`);
  event.clipboardData.setData(
    "text/plain",
    rows.map((row) => row.map((value) => `${value}`.replace(/[\t\r\n]/g, " ")).join("\t")).join("\n"),
  );
}

// Copies a list, or a plain text. The newer clipboard interface is closed to a page on a plain http server.
function copy(rows, status) {
  const listener = (event) => putOnClipboard(event, rows);
  status.textContent = "Copying";
  getSelection().selectAllChildren(status);
  document.addEventListener("copy", listener);
  status.textContent = document.execCommand("copy")
    ? `Copied${Array.isArray(rows) ? ` ${plural(rows.length, "line")}` : ""}.`
    : "The browser refused to copy.";
  document.removeEventListener("copy", listener);
  getSelection().removeAllRanges();
  setTimeout(() => status.replaceChildren(), 4000);
}

function copyButtons(holder, copies) {
  const status = element("span", { role: "status" });
  holder.append(...Object.entries(copies).map(([text, rows]) => button(text, () => copy(rows(), status))), status);
}

// `describe()` gives the words of the file's `name`, and the `facts` that make it true by itself, as pairs.
// `copies` are further lists to copy, by the text of their button.
function listTools(holder, describe, rows, copies = {}) {
  const save = () => {
    const { name, facts } = describe();
    const about = [["Report", document.title], ["Design", data.design], ...facts, ["Made by", data.program]];
    download(workbook({ Table: rows(), About: about.filter(([, text]) => text) }), fileName(name, "xlsx"));
  };
  holder.append(button("Download for Excel", save));
  copyButtons(holder, { "Copy table": rows, ...copies });
}

function tableTools(holder, table, describe) {
  const cells = (row) =>
    [...row.cells].map((cell) => (cell.matches("td.n") ? cellOf(cell.textContent) : cell.textContent));
  listTools(holder, describe, () => [...table.rows].map(cells));
}

function worksheet(rows) {
  const cell = (value) =>
    typeof value === "string"
      ? `<c t="inlineStr"><is><t xml:space="preserve">${escaped(value.slice(0, 32767))}</t></is></c>`
      : `<c><v>${value}</v></c>`;
  const widths = rows[0].map((_, place) => {
    const longest = Math.max(...rows.slice(0, 100).map((row) => `${row[place]}`.length));
    return `<col min="${place + 1}" max="${place + 1}" width="${Math.min(longest + 4, 90)}" customWidth="1"/>`;
  });
  const cells = rows.map((row, place) => `<row r="${place + 1}">${row.map(cell).join("")}</row>`);
  return `<cols>${widths.join("")}</cols><sheetData>${cells.join("")}</sheetData>`;
}

// A workbook, since CSV cannot say that a cell is text. `sheets` holds rows by the name of their sheet.
function workbook(sheets) {
  const root = "http://schemas.openxmlformats.org";
  const [main, kinds] = [`${root}/spreadsheetml/2006/main`, `${root}/officeDocument/2006/relationships`];
  const parts = Object.keys(sheets).map((name, place) => ({
    name,
    id: place + 1,
    path: `worksheets/sheet${place + 1}.xml`,
  }));
  const each = (write) => parts.map(write).join("");
  const type = (path, kind) =>
    `<Override PartName="/xl/${path}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${kind}+xml"/>`;
  const link = (id, kind, target) => `<Relationship Id="rId${id}" Type="${kinds}/${kind}" Target="${target}"/>`;
  const links = (text) => `<Relationships xmlns="${root}/package/2006/relationships">${text}</Relationships>`;
  const listed = each(({ name, id }) => `<sheet name="${name}" sheetId="${id}" r:id="rId${id}"/>`);
  return zipped({
    "[Content_Types].xml":
      `<Types xmlns="${root}/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
      `<Default Extension="xml" ContentType="application/xml"/>${type("workbook.xml", "sheet.main")}${each(({ path }) => type(path, "worksheet"))}</Types>`,
    "_rels/.rels": links(link(1, "officeDocument", "xl/workbook.xml")),
    "xl/workbook.xml": `<workbook xmlns="${main}" xmlns:r="${kinds}"><sheets>${listed}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": links(each(({ id, path }) => link(id, "worksheet", path))),
    ...Object.fromEntries(
      parts.map(({ name, path }) => [
        `xl/${path}`,
        `<worksheet xmlns="${main}">${worksheet(sheets[name])}</worksheet>`,
      ]),
    ),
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
