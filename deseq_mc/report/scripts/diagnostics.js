// The charts of the fit and of the p-values. geometry.py computed their numbers.

function histogram(title, x, edges, layers) {
  const tops = layers[0].heights.map(() => 0);
  const bars = layers.flatMap(({ heights, color }) =>
    heights.map((height, bin) => ({
      left: edges[bin],
      right: edges[bin + 1],
      bottom: tops[bin],
      top: (tops[bin] += height),
      color,
    })),
  );
  return {
    title,
    height: 240,
    x: { ...x, range: [edges[0], edges.at(-1)] },
    y: { label: "Genes", range: [0, 1.05 * Math.max(1, ...tops)] },
    bars,
    legend: layers.map(({ label, color }) => ({ label, color, marker: "square" })),
    pick: (at) => tops[edges.findLastIndex((edge) => edge <= at)],
    tip: (genes) => plural(genes, "gene"),
  };
}

function pvalueChart() {
  const [kept, removed, chance] = data.pvalues[state.contrast.place];
  const layers = [
    { label: "tested", color: DOWN, heights: kept },
    { label: "filtered out", color: PALE, heights: removed },
  ];
  const chart = histogram(
    `P-values: ${state.contrast.title}`,
    { label: "p-value" },
    range(kept.length + 1).map((bin) => bin / kept.length),
    layers,
  );
  return {
    ...chart,
    lines: [{ x: [0, 1], y: [chance, chance], color: UP, width: 1.5 }],
    legend: [...chart.legend, { label: "chance", color: UP, marker: "dash" }],
  };
}

function filteringChart() {
  const curve = data.filterings[state.contrast.place];
  if (!curve) return null;
  const [percents, top] = [curve.quantiles.map((share) => 100 * share), 1.05 * Math.max(1, ...curve.hits)];
  return {
    title: `Independent filtering: ${curve.name === state.contrast.name ? state.contrast.title : curve.name}`,
    height: 240,
    x: { label: "% of genes left out, lowest mean first", range: [-2, 100] },
    y: { label: "Significant genes, at the level of adjust", range: [-0.02 * top, top] },
    clouds: [
      {
        items: range(percents.length),
        x: (step) => percents[step],
        y: (step) => curve.hits[step],
        color: DOWN,
        size: 4,
      },
    ],
    lines: [
      { x: percents, y: curve.smooth, color: UP, width: 1.5 },
      { x: [100 * curve.quantile, 100 * curve.quantile], y: [0, top] },
    ],
    legend: [
      { label: "fit", color: UP, marker: "dash" },
      { label: `threshold: mean ${countText(curve.threshold)}`, color: INK, marker: "dash" },
    ],
  };
}

function meanChart({ title, yLabel, clouds, curves }) {
  return {
    title,
    x: { label: MEAN_LABEL, range: padded(data.logMeans, 0.03), powers: true },
    y: {
      label: yLabel,
      range: padded(
        clouds.flatMap(([, , values]) => (values.some(Number.isFinite) ? padded(values, 0.03) : [])),
        0,
      ),
      powers: true,
    },
    clouds: clouds.map(([, color, values]) => ({
      items: data.genes,
      x: (gene) => data.logMeans[gene],
      y: (gene) => values[gene],
      color,
      size: 2.6,
      alpha: 0.5,
    })),
    lines: curves.map(([, color, x, y]) => ({ x, y, color, width: 2 })),
    legend: [
      ...clouds.map(([label, color]) => ({ label, color })),
      ...curves.map(([label, color]) => ({ label, color, marker: "dash" })),
    ],
    zooms: true,
    tip: geneName,
    click: (gene) => goToGenes({ words: `that you chose under “${title}”`, genes: () => [gene] }),
  };
}

function startDiagnostics() {
  const [title, label, heights, edges] = data.distribution;
  new Figure("pvalues", pvalueChart);
  new Figure("filtering", filteringChart);
  data.meanCharts.forEach((chart, place) => new Figure(`mean-chart-${place}`, () => meanChart(chart)));
  new Figure("distribution", () =>
    histogram(title, { label: "Count", powers: true }, edges, [{ label, color: DOWN, heights }]),
  );
}
