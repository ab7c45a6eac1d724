// Elements and numbers as text. Names go into the page as text nodes, never as HTML.

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const range = (length) => Array.from({ length }, (_, place) => place);

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function button(text, onclick, attributes = {}) {
  return Object.assign(element("button", { type: "button", ...attributes }, text), { onclick });
}

const linkButton = (text, onclick) => button(text, onclick, { class: "link" });
// A line would otherwise break at the hyphens of an option.
const wholeWords = (text) => text.split(/( )/).map((word) => (word === " " ? word : element("span", {}, word)));
const code = (text) => element("code", {}, ...wholeWords(text));

function keepWordsOfCodeWhole() {
  for (const node of all("code")) node.replaceChildren(...wholeWords(node.textContent));
}

// Fills a notice, which is hidden while it has nothing to say.
function say(id, ...parts) {
  byId(id).replaceChildren(...parts);
  byId(id).hidden = !parts.length;
}

function fillSelect(select, texts) {
  select.replaceChildren(...texts.map((text, value) => element("option", { value }, text)));
  select.parentNode.hidden = texts.length < 2;
}

// The columns at the places `numbers` are aligned as numbers.
function tableRow(tag, cells, numbers) {
  return element(
    "tr",
    {},
    ...cells.map((cell, place) => element(tag, { class: numbers.includes(place) ? "n" : "" }, cell)),
  );
}

function fillTable(table, titles, rows, numbers) {
  table.replaceChildren(tableRow("th", titles, numbers), ...rows.map((cells) => tableRow("td", cells, numbers)));
}

const thousands = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const plural = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;
const rounded = (value, digits) => Number(value.toPrecision(digits));
const countText = (value) => (value < 100 ? String(rounded(value, 3)) : thousands(value));
const quoted = (text) => `“${text}”`;
const shellWord = (word) => (/^[\w.:+/=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
const joined = (words) => (words.length > 1 ? `${words.slice(0, -1).join(", ")} and ${words.at(-1)}` : words.join(""));

// One line. The middle goes, since names often differ only at their ends.
function short(text, most = 28) {
  const letters = [...text.replace(/\p{Cc}/gu, " ")];
  const head = Math.floor((most * 2) / 3);
  if (letters.length > most) letters.splice(head, letters.length - most + 1, "…");
  return letters.join("");
}

// As many decimals as were stored. `value` is the end of its interval that is nearest to zero.
function changeText(value) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NA" : value > 0 ? "Inf" : "-Inf";
  const decimals = Math.min(data.decimals, Math.floor(Math.log10(2999.99 / Math.abs(value))));
  const size = Math.round(Math.abs(value) * 10 ** decimals + 1e-6) / 10 ** decimals;
  return (value < 0 && size ? "-" : "") + size.toFixed(Math.max(decimals, 0));
}

function pText(code) {
  if (!code) return "NA";
  let [digits, exponent] = pParts(code);
  digits = Math.round(digits / 10);
  if (digits === 100) [digits, exponent] = [10, exponent + 1];
  return exponent >= -4 ? (digits * 10 ** (exponent - 1)).toPrecision(2) : `${(digits / 10).toFixed(1)}e${exponent}`;
}
