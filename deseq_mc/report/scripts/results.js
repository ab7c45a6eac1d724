// The volcano and MA plots of the chosen contrast.

const MEAN_LABEL = "Mean of normalised counts";
const NAMED_GENES = 10;
const NAMED_LETTERS = 110;
const MOST_NAMED = 25;
const LIMIT_COLOR = "#CC79A7";

// The best hits, from both sides alike as far as each has any.
function topHits(contrast) {
  const hits = hitsOf(contrast);
  const ranked = rankingOf(contrast).filter((gene) => hits[gene]);
  const sides = [true, false].map((isDown) => ranked.filter((gene) => hits[gene] < 0 === isDown));
  const best = range(NAMED_GENES).flatMap((place) => sides.flatMap((side) => side[place] ?? []));
  // Long names would cover the plot.
  const longest = Math.max(1, ...best.map((gene) => short(geneName(gene), 24).length));
  return best.slice(0, Math.min(NAMED_GENES, Math.floor(NAMED_LETTERS / longest)));
}

function geneTip(gene) {
  const { contrast, kind } = state;
  const name = geneName(gene) === data.ids[gene] ? data.ids[gene] : `${geneName(gene)} (${data.ids[gene]})`;
  const change = `${changesOf(contrast, kind).title} ${changeText(changeOf(contrast, kind, gene))}`;
  return `${name}\n${change}\nAdjusted p ${pText(fieldOf(contrast, "padj", gene))}`;
}

function changeAxis(contrast, kind) {
  const { codes, farthest, title } = changesOf(contrast, kind);
  const bounded = data.changeByCode.map((change) => Math.min(Math.max(change, -farthest), farthest));
  return [
    (gene) => bounded[codes[gene]],
    { label: title, range: [(contrast.isMulti ? -0.03 : -1.08) * farthest, 1.08 * farthest] },
  ];
}

// Where each plot puts a gene. `edge` names the marker of a change that lies beyond the axis.
const GENE_PLOTS = {
  volcano(contrast, kind) {
    const [[x, axis], evidence] = [changeAxis(contrast, kind), evidenceOf(contrast)];
    const top = Math.max(padded(evidence, 0.08)[1], 1);
    const axes = { x: axis, y: { label: "−log10 p-value", range: [-0.02 * top, top] } };
    return {
      called: "volcano plot",
      x,
      y: (gene) => evidence[gene],
      axes,
      edge: () => "diamond",
      edgeWord: "Diamonds",
    };
  },
  ma(contrast, kind) {
    const [y, axis] = changeAxis(contrast, kind);
    const axes = { x: { label: MEAN_LABEL, range: padded(data.logMeans, 0.03), powers: true }, y: axis };
    const edge = (value) => (value > 0 ? "triangle" : "inverted_triangle");
    return { called: "MA plot", x: (gene) => data.logMeans[gene], y, axes, edge, edgeWord: "Triangles" };
  },
};

// The kinds of hit on show, as [sign, colour, words]. A side that Direction hides is left out.
function sidesOf(contrast) {
  const tally = tallyOf(contrast);
  if (!contrast.directions) return [[UNDIRECTED, UP, plural(tally.hits, "hit")]];
  return [
    [-1, DOWN, `${thousands(tally.down)} ${contrast.directions[1]}`],
    [1, UP, `${thousands(tally.up)} ${contrast.directions[0]}`],
  ].filter(([sign]) => sign !== -state.direction);
}

// Where the limit on the fold change lies on its axis. It says nothing about a shrunken change.
function sizeLimits() {
  const { contrast, kind, lfc } = state;
  if (!lfc || changesOf(contrast, kind) !== contrast.changes.plain) return [];
  return [-1, 1].filter((sign) => (contrast.isMulti ? sign > 0 : sign !== -state.direction)).map((sign) => sign * lfc);
}

// `limitLines` are drawn and explained as the limits of a hit.
function geneChart(plot, { called, x, y, axes, edge, edgeWord }, limitLines) {
  const { contrast, kind, list } = state;
  const [hits, tally, changes, sides] = [
    hitsOf(contrast),
    tallyOf(contrast),
    changesOf(contrast, kind),
    sidesOf(contrast),
  ];
  const isBeyond = (gene) => Math.abs(changeOf(contrast, kind, gene)) > changes.farthest;
  const marker = (gene) => (isBeyond(gene) ? edge(changeOf(contrast, kind, gene)) : "circle");
  const cloud = (items, style) => ({ items, x, y, marker, ...style });
  const isMarking = Boolean(list || state.pattern || state.onlyStanding);
  const marked = isMarking ? state.listed : [];
  const chosen = state.gene === null || Number.isNaN(x(state.gene) + y(state.gene)) ? [] : [state.gene];
  const best = isMarking ? marked.slice(0, marked.length > MOST_NAMED ? NAMED_GENES : MOST_NAMED) : topHits(contrast);
  const alpha = isMarking ? 0.25 : 0.7;
  const others = data.genes.filter((gene) => !hits[gene] || (contrast.directions && hits[gene] === UNDIRECTED));
  const boxOver = (ends) => ({
    kind: "box",
    value: [plot, kind, ...ends.map((end) => rounded(end, 3))].join(" "),
    of: [contrast],
  });
  return {
    ...axes,
    title: contrast.title,
    headingLines: 3,
    name: [
      called,
      ...(isMarking ? listName() : [contrast.name, ...limitsName(directionOf(contrast))]),
      changes !== contrast.changes.plain && "shrunken",
    ],
    notes: [
      `${hitSentence()} Other genes are grey.`,
      isMarking && `Black: ${listWords()}.`,
      data.genes.some(isBeyond) && `${edgeWord} lie beyond the edge.`,
    ],
    clouds: [
      cloud(others, { color: GREY, size: 3, alpha: 0.7 * alpha }),
      ...sides.map(([side, color]) =>
        cloud(
          data.genes.filter((gene) => hits[gene] === side),
          { color, size: tally.hits > 200 ? 4 : 6, alpha },
        ),
      ),
      cloud(marked, { size: marked.length > 200 ? 3.5 : 5, alpha: 0.8 }),
      cloud(chosen, { size: 13, ring: 2, color: GREEN }),
    ],
    lines: limitLines.map((line) => ({ ...line, color: LIMIT_COLOR })),
    labels: [...new Set([...chosen, ...best])].map((gene) => ({ x: x(gene), y: y(gene), text: geneName(gene) })),
    legend: [
      ...sides.map(([, color, label]) => ({ label, color })),
      ...(isMarking ? [{ label: `${thousands(marked.length)} listed`, color: INK }] : []),
      ...chosen.map((gene) => ({ label: `chosen: ${short(geneName(gene), 20)}`, color: GREEN, marker: "ring" })),
      ...limitLines.slice(0, 1).map(() => ({ label: "limits", color: LIMIT_COLOR, marker: "dash" })),
    ],
    ringsLabelled: true,
    zooms: true,
    tip: geneTip,
    click: showGene,
    select: (ends) => select(boxOver(ends)),
  };
}

// The limit is on the adjusted p-value, so its line lies between the p-values that pass and those that do not.
function volcano() {
  const { contrast, kind } = state;
  const plot = GENE_PLOTS.volcano(contrast, kind);
  const { isBelow } = judged(contrast, state.direction);
  let [weakest, strongestOther] = [Infinity, 0];
  for (const gene of data.genes) {
    const outcome = contrast.outcomes[gene];
    if (isBelow[outcome]) weakest = Math.min(weakest, plot.y(gene));
    else if (contrast.fields.standing[outcome]) strongestOther = Math.max(strongestOther, plot.y(gene));
  }
  const lines = sizeLimits().map((at) => ({ x: [at, at], y: plot.axes.y.range }));
  const between = Math.min(weakest, (weakest + strongestOther) / 2);
  if (weakest < Infinity) lines.push({ x: plot.axes.x.range, y: [between, between] });
  return geneChart("volcano", plot, lines);
}

function maPlot() {
  const plot = GENE_PLOTS.ma(state.contrast, state.kind);
  const across = (at) => ({ x: plot.axes.x.range, y: [at, at] });
  const chart = geneChart("ma", plot, sizeLimits().map(across));
  return { ...chart, lines: [...chart.lines, { ...across(0), width: 0.6 }] };
}
