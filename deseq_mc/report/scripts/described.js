// The charts that report/charts describes. Each has its <figure> in a template, under the same id.

function describedCloud({ x, y, color, names, isOfGenes, isCrowded }) {
  const style = isCrowded ? { size: 2.6, alpha: 0.5 } : { size: 6 };
  if (isOfGenes) return { items: data.genes, x: (gene) => data.logMeans[gene], y: (gene) => y[gene], color, ...style };
  const items = Array.from(x, (at, place) => ({ x: Number(at), y: Number(y[place]), name: names[place] }));
  return { items, x: (item) => item.x, y: (item) => item.y, color, ...style };
}

// Unseen points along a line, at which it can be pointed.
function cloudAlong({ x, y, name }) {
  return { ...describedCloud({ x, y, names: x.map(() => name) }), size: 0 };
}

function described(chart) {
  if (!chart) return null;
  const { points, lines } = chart;
  const bars = chart.bars.flatMap(({ left, right, bottom, top, color }) =>
    left.map((_, i) => ({ left: left[i], right: right[i], bottom: bottom[i], top: top[i], color })),
  );
  const named = lines.filter(({ name }) => name);
  const spec = {
    ...chart,
    height: bars.length ? 240 : 280,
    bars,
    clouds: [...points.map(describedCloud), ...named.map(cloudAlong)],
    lines: lines.map((line) => ({ ...line, y: line.y.map(Number), width: line.isThin ? 1 : 2 })),
  };
  if (points.some(({ isOfGenes }) => isOfGenes)) return { ...spec, zooms: true, tip: geneName, click: goToGene };
  if (named.length || points.some(({ names }) => names.length)) return { ...spec, tip: ({ name }) => name };
  const pick = (x) => bars.findLast(({ left, right }) => left <= x && x <= right);
  return { ...spec, pick, tip: ({ top }) => `${chart.y.label}: ${countText(top)}` };
}

function startDescribed() {
  for (const [id, chart] of Object.entries(data.charts)) new Figure(id, () => described(chart));
  for (const [id, charts] of Object.entries(data.contrastCharts))
    new Figure(id, () => described(charts[state.contrast.place]));
}
