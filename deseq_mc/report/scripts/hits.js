// What the reader has chosen, and the hits under those limits. They are the genes that `filter` keeps.

const state = {
  // These are in the address.
  contrast: null,
  padj: null,
  lfc: 0,
  direction: 0,
  kind: "plain", // of the fold changes on show
  list: null, // what the table lists, if not all genes: see selections.js
  onlyHits: true,
  onlyStanding: false,
  pattern: "",
  gene: null,
  pair: [], // the two contrasts that are set side by side
  at: null, // the section that the reader went to
  // These follow from them.
  selection: null,
  listed: [],
};
const UNDIRECTED = 2;

// The report's own limit may have any digits, so what passes it is stored. Any other is the end of an interval.
function belowLimit() {
  if (state.padj === data.rule.padj) return (code, isBelowOwn) => isBelowOwn;
  const [digits, exponent] = state.padj.toExponential().split("e").map(Number);
  const limit = 1 - exponent * P_STEPS - Math.round(20 * (digits - 1));
  return (code) => code > limit;
}

// The browser's log2 may differ from Python's in the last bit.
const LAST_BIT = 1e-14;
const reaches = (change, lfc) => !lfc || Math.abs(change) >= lfc * (1 - LAST_BIT);

// By the code of a change: its sign if it passes the limits, UNDIRECTED if it passes and has none, and otherwise 0.
function passingSigns({ directions }, direction) {
  const changes = data.changeByCode;
  const signs = new Int8Array(changes.length);
  for (let code = 0; code < signs.length; code++) {
    const passes = reaches(changes[code], state.lfc) && (!direction || changes[code] * direction > 0);
    if (passes) signs[code] = (directions && Math.sign(changes[code])) || UNDIRECTED;
  }
  return signs;
}

function judged(contrast, direction) {
  if (contrast.isMulti) direction = 0;
  const [limits, known] = [`${state.padj} ${state.lfc}`, (contrast.judged ??= {})];
  if (known[direction]?.limits === limits) return known[direction];
  const { outcomes, fields } = contrast;
  const [isBelowLimit, signs] = [belowLimit(), passingSigns(contrast, direction)];
  const isBelow = fields.standing.map(
    (standing, outcome) => standing > 0 && isBelowLimit(fields.padj[outcome], standing === 2),
  );
  const [codes, hits, totals] = [contrast.changes.plain.codes, new Int8Array(outcomes.length), new Int32Array(4)];
  const ambient = []; // They pass the limits, and are counted apart, as in run.json.
  for (let gene = 0; gene < hits.length; gene++) {
    if (!isBelow[outcomes[gene]] || !signs[codes[gene]]) continue;
    if (contrast.areAmbient[fields.status[outcomes[gene]]]) ambient.push(gene);
    else totals[1 + (hits[gene] = signs[codes[gene]])]++;
  }
  const [down, , up, other] = totals;
  return (known[direction] = {
    limits,
    hits,
    isBelow,
    ambient,
    tally: { up, down, hits: up + down + other, ambient: ambient.length },
  });
}

// For each gene 0 if it is no hit; otherwise the sign of its change, or UNDIRECTED.
const hitsOf = (contrast, direction = state.direction) => judged(contrast, direction).hits;
const tallyOf = (contrast, direction = state.direction) => judged(contrast, direction).tally;
const passesPadj = (contrast, gene) => judged(contrast, state.direction).isBelow[contrast.outcomes[gene]];

// A test of several conditions has no direction, so the reader's choice of one does not apply to it.
const directionOf = (contrast) => (contrast.isMulti ? 0 : state.direction);
const directionName = (direction = state.direction) => ["down", "", "up"][direction + 1];

// The limit as a fold change if that is a round number, as `wording.size_limit` decides; otherwise null.
function roundFold() {
  const fold = rounded(2 ** state.lfc, 6);
  return Math.abs(Math.log2(fold) - state.lfc) <= 1e-12 * state.lfc ? fold : null;
}

function ruleWords(direction) {
  const way = ["downwards", "in either direction", "upwards"][direction + 1];
  const size = roundFold() ? `fold change of at least ${roundFold()}` : `log2 fold change of at least ${state.lfc}`;
  const limits = [`an adjusted p-value below ${state.padj}`];
  if (state.lfc) limits.push(`a ${size} ${way}`);
  else if (direction) limits.push(`a change ${way}`);
  if (data.rule.min_mean) limits.push(`a mean normalised count of at least ${data.rule.min_mean}`);
  return joined(limits);
}

function hitSentence(direction = directionOf(state.contrast)) {
  const isShrunk = state.lfc && state.contrast.changes.shrunk;
  return `A hit has ${ruleWords(direction)}.${isShrunk ? " The limit applies to the plain fold change, not the shrunken one." : ""}`;
}

// The limits as words of a file's name.
function limitsName(direction = state.direction) {
  const size = roundFold() ? `fold ${roundFold()}` : `log2 ${state.lfc}`;
  return [
    `padj ${state.padj}`,
    state.lfc && size,
    data.rule.min_mean && `mean ${data.rule.min_mean}`,
    directionName(direction),
  ];
}
