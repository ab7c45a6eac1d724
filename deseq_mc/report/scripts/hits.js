// What the reader has chosen, and the hits under those limits. They are the genes that `filter` keeps.

const state = {
  contrast: null,
  padj: null,
  lfc: 0,
  direction: 0,
  kind: "plain", // of the fold changes on show
  selection: null, // { words, genes() }: what the table lists, if not all genes
  listed: [],
  gene: null,
};
const UNDIRECTED = 2;

// The report's own limit may have any digits, so what passes it is stored. Any other has two.
function belowLimit() {
  if (state.padj === data.rule.padj) return (code, isBelowOwn) => isBelowOwn;
  const [digits, exponent] = state.padj.toExponential(1).split("e").map(Number);
  const limit = 1 - exponent * P_STEPS - Math.round(20 * (digits - 1));
  return (code) => code > limit;
}

// By the code of a change: its sign if it passes the limits, UNDIRECTED if it passes and has none, and otherwise 0.
function passingSigns({ isMulti, directions }) {
  const [direction, changes] = [isMulti ? 0 : state.direction, data.changeByCode];
  const least = state.lfc * (1 - 1e-14); // The browser's log2 may differ from Python's in the last bit.
  const signs = new Int8Array(changes.length);
  for (let code = 0; code < signs.length; code++) {
    const passes = (!least || Math.abs(changes[code]) >= least) && (!direction || changes[code] * direction > 0);
    if (passes) signs[code] = (directions && Math.sign(changes[code])) || UNDIRECTED;
  }
  return signs;
}

// For each gene 0 if it is no hit; otherwise the sign of its change, or UNDIRECTED.
function hitsOf(contrast) {
  const limits = [state.padj, state.lfc, state.direction].join();
  if (contrast.limits === limits) return contrast.hits;
  const { outcomes, fields } = contrast;
  const [isBelowLimit, signs] = [belowLimit(), passingSigns(contrast)];
  const isBelow = fields.standing.map(
    (standing, outcome) => standing > 0 && isBelowLimit(fields.padj[outcome], standing === 2),
  );
  const [codes, hits, totals] = [contrast.changes.plain.codes, new Int8Array(outcomes.length), new Int32Array(4)];
  for (let gene = 0; gene < hits.length; gene++) {
    if (isBelow[outcomes[gene]]) totals[1 + (hits[gene] = signs[codes[gene]])]++;
  }
  const [down, , up, other] = totals;
  return Object.assign(contrast, { limits, hits, tally: { up, down, hits: up + down + other } }).hits;
}

function tallyOf(contrast) {
  hitsOf(contrast);
  return contrast.tally;
}

function ruleWords() {
  const way = ["downwards", "in either direction", "upwards"][state.direction + 1];
  const limits = [`an adjusted p-value below ${state.padj}`];
  if (state.lfc) limits.push(`a fold change of at least ${rounded(2 ** state.lfc, 3)} ${way}`);
  else if (state.direction) limits.push(`a change ${way}`);
  if (data.rule.min_mean) limits.push(`a mean normalised count of at least ${data.rule.min_mean}`);
  return joined(limits);
}

// A limit is rounded to the digits at which the stored numbers decide exactly, and shown so. The report's own is kept.
const LIMITS = {
  padj: (value) => value > 0 && value <= 1 && { padj: value === data.rule.padj ? value : rounded(value, 2) },
  fold: (value) => value >= 1 && value <= 1000 && { lfc: Math.log2(rounded(value, 3)) },
  lfc: (value) => value >= 0 && { lfc: Number(changeText(value)) },
};

function showLimits(except) {
  const values = { padj: state.padj, fold: rounded(2 ** state.lfc, 3), lfc: rounded(state.lfc, 4) };
  for (const [id, value] of Object.entries(values)) {
    if (id === except) continue;
    byId(id).value = value;
    byId(id).ariaInvalid = false;
  }
}

function startLimits() {
  Object.assign(state, { padj: data.rule.padj, lfc: data.rule.lfc ?? 0 });
  for (const [id, limitOf] of Object.entries(LIMITS)) {
    const input = byId(id);
    input.oninput = () => {
      const value = Number(input.value.replace(",", ".") || (id === "fold" ? 1 : 0));
      const limit = Number.isFinite(value) && limitOf(value);
      input.ariaInvalid = !limit;
      if (!limit) return;
      Object.assign(state, limit);
      showLimits(id);
      update();
    };
    input.onchange = () => showLimits();
  }
  byId("direction").value = 0;
  byId("direction").onchange = (event) => update({ direction: Number(event.target.value) });
  byId("limits").onsubmit = (event) => event.preventDefault();
  showLimits();
}

function showTotals() {
  const totalOf = (key) => tallyOf(data.contrasts[key.split(" ")[0]])[key.split(" ")[1]];
  for (const node of all("[data-count]")) {
    node.textContent = thousands(totalOf(node.dataset.count));
    node.parentNode
      .querySelector(".verb")
      ?.replaceChildren(totalOf(node.dataset.count) === 1 ? "gene is" : "genes are");
  }
  const shares = all("[data-share]");
  const most = Math.max(1, ...shares.map((node) => totalOf(node.dataset.share)));
  for (const node of shares) node.style.setProperty("--share", totalOf(node.dataset.share) / most);
  for (const node of all(".rule")) node.textContent = ruleWords();
  byId("no-hits").hidden = data.contrasts.some((contrast) => tallyOf(contrast).hits);
}
