// Reads the numbers that packing.py and gene_data.py packed.

const P_STEPS = 180; // in a power of ten

function prepareData() {
  data.ids = data.texts[0][1];
  data.symbols = data.texts[data.symbolColumn][1];
  data.genes = range(data.ids.length);
  data.means = new Float32Array(data.means.buffer);
  data.logMeans = data.means.map(Math.log10);
  data.detailedCount = 0;
  data.detailPlaces = Int32Array.from(data.detailed, (isDetailed) => (isDetailed ? data.detailedCount++ : -1));
  data.changeByCode = Float64Array.from([NaN, NaN, ...[...data.edges, Infinity].flatMap((edge) => [edge, -edge])]);
  data.contrasts.forEach((contrast, place) => {
    // A gene that the results lack has the outcome 0.
    for (const [name, values] of Object.entries(contrast.fields))
      contrast.fields[name] = Int32Array.from([0, ...values]);
    Object.assign(contrast, { place, interval: data.intervals[place] });
  });
}

// The lower end of a p-value's interval: three digits, and the power of ten of the first.
function pParts(code) {
  const exponent = -Math.ceil((code - 1) / P_STEPS);
  return [100 + 5 * (1 - code - exponent * P_STEPS), exponent];
}

const contrastCalled = (name) => data.contrasts.find((contrast) => contrast.name === name);
const geneName = (gene) => data.symbols[gene] || data.ids[gene];
const fieldOf = (contrast, name, gene) => contrast.fields[name][contrast.outcomes[gene]];
const statusOf = (contrast, gene) =>
  contrast.outcomes[gene] ? contrast.statuses[fieldOf(contrast, "status", gene)] : "absent";
const changesOf = (contrast, kind) => contrast.changes[kind] ?? contrast.changes.plain;
const changeOf = (contrast, kind, gene) => data.changeByCode[changesOf(contrast, kind).codes[gene]];

// Null if the page had no room for them.
function countsOf(gene) {
  const place = data.detailPlaces[gene];
  if (place < 0 && data.means[gene]) return null;
  return data.samples.map((_, sample) => (place < 0 ? 0 : data.counts[sample * data.detailedCount + place]));
}

// Bias curves, or factors that were given, scale each gene of a sample in its own way.
function factorOf(gene, sample) {
  const place = data.detailPlaces[gene];
  const own = data.ownFactors && place >= 0 ? data.ownFactors[sample * data.detailedCount + place] : 0;
  return data.sizeFactors[sample] * 2 ** own;
}

// −log10 of each gene's p-value.
function evidenceOf(contrast) {
  const byOutcome = Float32Array.from(contrast.fields.pvalue, (code) => {
    const [digits, exponent] = pParts(code);
    return code ? Math.max(0, 2 - exponent - Math.log10(digits + 2.5)) : NaN;
  });
  return new Float32Array(contrast.outcomes).map((outcome) => byOutcome[outcome]);
}

// All genes, the most significant first.
function rankingOf(contrast) {
  if (contrast.ranking) return contrast.ranking;
  const { padj, pvalue } = contrast.fields;
  const byOutcome = range(padj.length).map(() => []);
  const best = new Set(contrast.best.filter((gene) => fieldOf(contrast, "padj", gene)));
  contrast.outcomes.forEach((outcome, gene) => best.has(gene) || byOutcome[outcome].push(gene));
  const outcomes = range(padj.length).sort((a, b) => padj[b] - padj[a] || pvalue[b] - pvalue[a]);
  return (contrast.ranking = [...best].concat(outcomes.flatMap((outcome) => byOutcome[outcome])));
}
