// The volcano and MA plots of the chosen contrast.

const MEAN_LABEL = "Mean of normalised counts";
const NAMED_GENES = 10;
const MOST_NAMED = 25;

// The best hits, from both sides alike as far as each has any.
function topHits(contrast) {
  const hits = hitsOf(contrast);
  const ranked = rankingOf(contrast).filter((gene) => hits[gene]);
  const sides = [true, false].map((isDown) => ranked.filter((gene) => hits[gene] < 0 === isDown));
  return range(NAMED_GENES)
    .flatMap((place) => sides.flatMap((side) => side[place] ?? []))
    .slice(0, NAMED_GENES);
}

function geneTip(gene) {
  const { contrast, kind } = state;
  const name = geneName(gene) === data.ids[gene] ? data.ids[gene] : `${geneName(gene)} (${data.ids[gene]})`;
  const change = `${changesOf(contrast, kind).title} ${changeText(changeOf(contrast, kind, gene))}`;
  return `${name}\n${change}\nAdjusted p ${pText(fieldOf(contrast, "padj", gene))}`;
}

// `edge` names the marker of a change that lies beyond the axis.
function geneChart(x, y, edge, axes) {
  const { contrast, kind, selection } = state;
  const [hits, tally, { farthest }] = [hitsOf(contrast), tallyOf(contrast), changesOf(contrast, kind)];
  const marker = (gene) =>
    Math.abs(changeOf(contrast, kind, gene)) > farthest ? edge(changeOf(contrast, kind, gene)) : "circle";
  const cloud = (items, style) => ({ items, x, y, marker, ...style });
  const sides = contrast.directions
    ? [
        [-1, DOWN, `${thousands(tally.down)} ${contrast.directions[1]}`],
        [1, UP, `${thousands(tally.up)} ${contrast.directions[0]}`],
      ]
    : [[UNDIRECTED, UP, plural(tally.hits, "hit")]];
  const marked = selection ? state.listed : [];
  const chosen = state.gene === null ? [] : [state.gene];
  const named = [
    ...new Set([
      ...chosen,
      ...(selection ? marked.slice(0, marked.length > MOST_NAMED ? NAMED_GENES : MOST_NAMED) : topHits(contrast)),
    ]),
  ];
  const alpha = selection ? 0.25 : 0.7;
  return {
    ...axes,
    title: contrast.title,
    clouds: [
      cloud(
        data.genes.filter((gene) => !hits[gene] || (contrast.directions && hits[gene] === UNDIRECTED)),
        { color: GREY, size: 3, alpha: 0.7 * alpha },
      ),
      ...sides.map(([side, color]) =>
        cloud(
          data.genes.filter((gene) => hits[gene] === side),
          { color, size: tally.hits > 200 ? 4 : 6, alpha },
        ),
      ),
      cloud(marked, { size: marked.length > 200 ? 3.5 : 5, alpha: 0.8 }),
      cloud(chosen, { size: 13, ring: 2, color: "#009E73" }),
    ],
    labels: named.map((gene) => ({ x: x(gene), y: y(gene), text: geneName(gene) })),
    legend: [
      ...sides.map(([, color, label]) => ({ label, color })),
      ...(selection ? [{ label: `${thousands(marked.length)} listed`, color: INK }] : []),
    ],
    ringsLabelled: true,
    zooms: true,
    tip: geneTip,
    click: showGene,
    select: (genes) => select({ words: "that you selected in the plot", genes: () => genes }),
  };
}

function changeAxis() {
  const { codes, farthest, title } = changesOf(state.contrast, state.kind);
  const bounded = data.changeByCode.map((change) => Math.min(Math.max(change, -farthest), farthest));
  return [
    (gene) => bounded[codes[gene]],
    { label: title, range: [(state.contrast.isMulti ? -0.03 : -1.08) * farthest, 1.08 * farthest] },
  ];
}

function volcano() {
  const [[change, x], evidence] = [changeAxis(), evidenceOf(state.contrast)];
  const top = Math.max(padded(evidence, 0.08)[1], 1);
  return geneChart(
    change,
    (gene) => evidence[gene],
    () => "diamond",
    { x, y: { label: "−log10 p-value", range: [-0.02 * top, top] } },
  );
}

function maPlot() {
  const [change, y] = changeAxis();
  const x = { label: MEAN_LABEL, range: padded(data.logMeans, 0.03), powers: true };
  const chart = geneChart(
    (gene) => data.logMeans[gene],
    change,
    (value) => (value > 0 ? "triangle" : "inverted_triangle"),
    { x, y },
  );
  return { ...chart, lines: [{ x: x.range, y: [0, 0], width: 0.6 }] };
}
