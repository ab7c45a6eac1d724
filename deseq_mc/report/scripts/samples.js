// The charts of the samples. All are coloured by the same column of the sheet.

const MOST_LABELLED = 16;
const LABELLED_STRAYS = 5;
const MOST_KEYS = 24;
const SEQUENTIAL = colorScale("#440154", "#31688E", "#35B779", "#E6D125");
const BLUES = colorScale("#08306B", "#4292C6", "#F7FBFF");

function sampleTip(sample) {
  const cells = data.sheet.slice(0, 8).map(([name, values]) => `${name}: ${short(values[sample], 40)}`);
  return [data.samples[sample], ...cells].join("\n");
}

const colorChoices = () => [
  data.conditions,
  ...data.sheet.map(groupingOf).filter(({ name }) => name !== data.conditions.name),
];

// A column of many numbers gets a scale. Where colours run out, markers change with them.
function coloring() {
  const grouping = colorChoices()[byId("color-by").value];
  const numbers = grouping.levels.map((level) => Number(level || NaN));
  if (numbers.length > 7 && numbers.every(Number.isFinite)) {
    const [low, high] = padded(numbers, 0);
    const legend = [0, 0.5, 1].map((share) => ({
      label: `${grouping.name} ${rounded(low + share * (high - low), 4)}`,
      color: SEQUENTIAL.css(share),
    }));
    return {
      ...grouping,
      legend,
      color: (level) => SEQUENTIAL.css((numbers[level] - low) / (high - low)),
      marker: () => "circle",
    };
  }
  const marker = (level) => MARKERS[Math.floor(level / 7) % MARKERS.length];
  const legend = grouping.levels.map((label, level) => ({
    label: short(label),
    color: colorOf(level),
    marker: marker(level),
  }));
  return { ...grouping, legend: legend.length > MOST_KEYS ? [] : legend, color: colorOf, marker };
}

// All of a few samples; of many, the suspect ones and those farthest from the middle of their condition.
function worthNaming(x, y) {
  const centres = membersOf(data.conditions).map((members) =>
    [x, y].map((values) => mean(members.map((sample) => values[sample]))),
  );
  const strays = data.conditions.codes.map((level, sample) =>
    Math.hypot(x[sample] - centres[level][0], y[sample] - centres[level][1]),
  );
  const farthest = range(x.length).sort((a, b) => strays[b] - strays[a]);
  const flagged = data.flagged.map((name) => data.samples.indexOf(name));
  return [...new Set([...flagged, ...farthest.slice(0, x.length > MOST_LABELLED ? LABELLED_STRAYS : MOST_LABELLED)])];
}

// Both axes have one scale, so that a component with little variance does not look as important as the first.
function sampleScatter(title, [x, xLabel], [y, yLabel], width) {
  const colors = coloring();
  const { covariate } = data;
  const shapes =
    covariate &&
    covariate.name !== colors.name &&
    covariate.levels.length <= MARKERS.length &&
    colors.levels.length <= 7
      ? covariate
      : null;
  const marker = (sample) => (shapes ? MARKERS[shapes.codes[sample]] : colors.marker(colors.codes[sample]));
  const [height, aspect] = [320, (width - 92) / 320];
  const span = Math.max(
    ...[
      [x, aspect],
      [y, 1],
    ].map(([values, length]) => (Math.max(...values) - Math.min(...values)) / length),
  );
  return {
    title,
    height,
    x: { label: xLabel, range: padded(x, 0, 1.2 * span * aspect) },
    y: { label: yLabel, range: padded(y, 0, 1.2 * span) },
    clouds: membersOf(colors).map((items, level) => ({
      items,
      x: (sample) => x[sample],
      y: (sample) => y[sample],
      color: colors.color(level),
      size: x.length > 50 ? 8 : 10,
      alpha: 0.85,
      marker,
    })),
    labels: worthNaming(x, y).map((sample) => ({ x: x[sample], y: y[sample], text: data.samples[sample] })),
    legend: [
      ...colors.legend,
      ...(shapes?.levels ?? []).map((label, level) => ({ label: short(label), color: GREY, marker: MARKERS[level] })),
    ],
    name: [title, xLabel.split(" (")[0], yLabel.split(" (")[0], "by", colors.name],
    notes: [`Colours show ${colors.name}${shapes ? `, and shapes ${shapes.name}` : ""}.`],
    zooms: true,
    tip: sampleTip,
  };
}

const pairsAmong = (count) => range(count).flatMap((second) => range(second).map((first) => [first, second]));
const componentPairs = () => pairsAmong(data.projections[0].shares.length);

function pca({ scores, shares, genes, removed }, width) {
  const title = removed.length
    ? `PCA corrected for ${joined(removed)}`
    : `PCA of the ${thousands(genes)} most variable genes`;
  const axes = componentPairs()[byId("components").value].map((place) => [
    scores[place],
    `PC${place + 1} (${Math.round(100 * shares[place])}% of the variance)`,
  ]);
  return sampleScatter(title, ...axes, width);
}

// `parts` are stacked on the bar of each sample: [{ label, color, values }].
function sampleBars(title, label, values, text, width, parts = []) {
  const colors = coloring();
  const order = membersOf(colors).flat();
  const bars = order.flatMap((sample, place) => {
    let top = 0;
    const layers = [{ values, color: colors.color(colors.codes[sample]) }, ...parts];
    return layers.map(({ values, color }) => ({
      left: place - 0.4,
      right: place + 0.4,
      bottom: top,
      top: (top += values[sample]),
      color,
    }));
  });
  return {
    title,
    height: 200,
    x: {
      label: "Sample",
      range: [-0.6, order.length - 0.4],
      ticks: nameTicks(
        order.map((sample) => data.samples[sample]),
        0.8 * (width - 92),
        20,
      ),
    },
    y: { label, range: [0, 1.05 * Math.max(...bars.map(({ top }) => top))] },
    bars,
    legend: [...colors.legend, ...parts].map(({ label, color }) => ({ label, color, marker: "square" })),
    pick: (x) => order[Math.round(x)],
    tip: (sample) => `${sampleTip(sample)}\n${text(sample)}`,
  };
}

function depths(width) {
  const [unit, word] = Math.max(...data.reads) > 1e6 ? [1e6, "Million reads"] : [1, "Reads"];
  const scaled = (reads) => reads.map((value) => value / unit);
  const kinds = Object.entries(data.unassigned);
  const parts = kinds.map(([label, reads], place) => ({
    label,
    values: scaled(reads),
    color: colorScale("#555555", "#E4E4E4").css(place / Math.max(kinds.length - 1, 1)),
  }));
  const text = (sample) =>
    [["in genes", data.reads], ...kinds].map(([kind, reads]) => `${thousands(reads[sample])} ${kind}`).join("\n");
  return sampleBars("Depths", word, scaled(data.reads), text, width, parts);
}

function distances(width) {
  const [{ order, values }, colors] = [data.distances, coloring()];
  const count = order.length;
  const [low, high] = padded(
    values.filter((_, cell) => cell % (count + 1)),
    0,
  );
  const [across, down] = [(column) => order[column], (row) => order[count - 1 - row]];
  const value = (row, column) => values[down(row) * count + across(column)];
  const height = Math.min(Math.max(11 * count, 260), 480);
  const inside = (place) => Math.min(Math.max(Math.round(place), 0), count - 1);
  return {
    title: "Distances between samples",
    height,
    x: {
      range: [-0.5 - 0.04 * count, count - 0.5],
      ticks: nameTicks(
        order.map((sample) => data.samples[sample]),
        0.8 * (width - 160),
        20,
      ),
    },
    y: {
      range: [-0.5, count - 0.5],
      ticks: nameTicks(
        range(count).map((row) => data.samples[down(row)]),
        0.8 * height,
        20,
      ),
    },
    image: {
      rows: count,
      columns: count,
      color: (row, column) => BLUES.pixel((value(row, column) - low) / (high - low)),
    },
    bars: range(count).map((row) => ({
      left: -0.5 - 0.04 * count,
      right: -0.5 - 0.01 * count,
      bottom: row - 0.5,
      top: row + 0.5,
      color: colors.color(colors.codes[down(row)]),
    })),
    legend: [0, 0.4, 0.8].map((share) => ({
      label: `${rounded(low + share * (high - low), 2)} in log2`,
      color: BLUES.css(share),
      marker: "square",
    })),
    pick: (x, y) => [inside(y), inside(x)],
    tip: ([row, column]) =>
      `${data.samples[down(row)]} and ${data.samples[across(column)]}\nA typical gene differs by ${rounded(value(row, column), 2)} in log2`,
  };
}

function hiddenFactors(width) {
  const [first, second] = (pairsAmong(data.factors.length)[byId("factor-pair").value] ?? [0]).map((place) => [
    data.factors[place].scores,
    `Factor ${place + 1} (${Math.round(100 * data.factors[place].share)}% between replicates)`,
  ]);
  if (second) return sampleScatter("Hidden factors", first, second, width);
  const chart = sampleBars("Hidden factor", first[1], first[0], (sample) => first[0][sample].toFixed(2), width);
  return { ...chart, y: { ...chart.y, range: padded([0, ...first[0]]) } };
}

function startSamples() {
  const charts = {
    ...Object.fromEntries(
      data.projections.map((projection, place) => [`pca-${place}`, (width) => pca(projection, width)]),
    ),
    ...(data.factors.length && { factors: hiddenFactors }),
    distances,
    depths,
    "size-factors": (width) =>
      sampleBars(
        "Size factors",
        "Size factor",
        data.sizeFactors,
        (sample) => data.sizeFactors[sample].toFixed(3),
        width,
      ),
  };
  fillSelect(
    byId("color-by"),
    colorChoices().map(({ name }) => name),
  );
  const pairText = ([first, second]) => `${first + 1} and ${second + 1}`;
  fillSelect(byId("components"), componentPairs().map(pairText));
  fillSelect(byId("factor-pair"), pairsAmong(data.factors.length).map(pairText));
  for (const [id, describe] of Object.entries(charts)) new Figure(id, describe);
  for (const id of ["color-by", "components", "factor-pair"]) byId(id).onchange = () => redraw(...Object.keys(charts));
}
