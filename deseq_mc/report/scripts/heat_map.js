// The heat map of the listed genes, laid out as steps/present/expression.py does for `plot`.

const MOST_HEAT_ROWS = 600;
const MOST_PATTERNS = 10;
const FARTHEST_Z = 2.5;
const DIVERGING = colorScale("#053061", "#4393C3", "#F7F7F7", "#D6604D", "#67001F");

const hasCounts = (gene) => data.detailPlaces[gene] >= 0;

// Hits by the groups in which they are high, the commonest pattern first.
function patternsOf(hits) {
  const { high, grouping } = data.profiles[state.contrast.profiles];
  const [{ levels }, count, patterns] = [grouping, data.detailedCount, new Map()];
  for (const gene of hits.filter(hasCounts)) {
    let key = "";
    for (let place = data.detailPlaces[gene]; place < high.length; place += count)
      key += String.fromCharCode(high[place]);
    patterns.get(key)?.push(gene) ?? patterns.set(key, [gene]);
  }
  const found = [...patterns].sort((a, b) => b[1].length - a[1].length);
  const named = found.slice(0, MOST_PATTERNS).map(([key, genes]) => {
    const [up, down] = [true, false].map((side) =>
      levels.filter((_, level) => Boolean(key.charCodeAt(level >> 3) & (128 >> (level % 8))) === side),
    );
    return {
      genes,
      words: !up.length ? "Alike in all" : down.length < up.length ? `Low in ${joined(down)}` : `High in ${joined(up)}`,
    };
  });
  const others = found.slice(MOST_PATTERNS).flatMap(([, genes]) => genes);
  return others.length ? [...named, { genes: others, words: "Other patterns" }] : named;
}

function showPatterns(patterns) {
  const link = ({ words, areNoHits }) =>
    areNoHits || state.pattern
      ? words
      : linkButton(words, () => update({ pattern: words, onlyHits: true, gene: undefined, at: "genes" }));
  fillTable(
    byId("patterns"),
    ["", "Pattern", "Genes"],
    patterns.map((pattern, place) => [place + 1, link(pattern), thousands(pattern.genes.length)]),
    [2],
  );
  byId("patterns").hidden = !patterns.length;
}

// Chance gives every gene some pattern, so only hits are sorted into them. Other genes show only if they were asked for.
function bandsOf(listed) {
  const hits = hitsOf(state.contrast);
  const [found, others] = [true, false].map((isHit) => listed.filter((gene) => Boolean(hits[gene]) === isHit));
  const patterns = state.pattern && found.length ? [{ genes: found, words: state.pattern }] : patternsOf(found);
  const rest = { genes: others.filter(hasCounts), words: "No hits, so given no pattern", areNoHits: true };
  return rest.genes.length ? [...patterns, rest] : patterns;
}

function heatMap(width) {
  const [profiles, hits] = [data.profiles[state.contrast.profiles], hitsOf(state.contrast)];
  const wanted = state.selection ? state.listed : state.listed.filter((gene) => hits[gene]);
  const patterns = bandsOf(wanted);
  showPatterns(patterns);
  if (!patterns.length) return null;
  const ordered = patterns.flatMap(({ genes }) => genes);
  const [rows, columns] = [Math.min(ordered.length, MOST_HEAT_ROWS), profiles.samples.length];
  const genes = range(rows).map((row) => ordered[Math.floor(((rows - 0.5 - row) * ordered.length) / rows)]);
  const value = (row, column) => profiles.values[column * data.detailedCount + data.detailPlaces[genes[row]]];
  const lacking = wanted.length - ordered.length;
  const remarks = [
    rows < ordered.length && `${rows} genes, evenly spaced, stand for all ${thousands(ordered.length)}.`,
    lacking && `The page has no counts of ${plural(lacking, "more gene")}.`,
  ].filter(Boolean);
  byId("heat-note").textContent = remarks.join(" ");
  const amount =
    (rows < wanted.length ? `${thousands(rows)} of ` : "") + plural(wanted.length, state.selection ? "gene" : "hit");
  const key = patterns.map(({ words, genes }, place) => `${place + 1}: ${words} (${thousands(genes.length)}).`);

  const height = Math.min(Math.max(13 * rows, 40), 520);
  const [xRange, yRange] = [
    [-0.5, columns - 0.5],
    [-0.5, rows - 0.5 + (12 * rows) / height],
  ];
  let above = 0;
  const bands = patterns.map(({ genes }) =>
    [above, (above += genes.length)].map((place) => rows - 0.5 - (place * rows) / ordered.length),
  );
  const bandTicks = bands.flatMap(([top, bottom], place) =>
    ((top - bottom) * height) / rows > 9 ? [[(top + bottom) / 2, `${place + 1}`]] : [],
  );
  const geneTicks = nameTicks(genes.map(geneName), 0.75 * height, 20);
  const groups = membersOf(profiles.grouping).map((members, level) => ({
    left: members[0] - 0.5,
    right: members.at(-1) + 0.5,
    bottom: rows - 0.5 + (3 * rows) / height,
    top: yRange[1],
    color: colorOf(level),
  }));
  const gap = { color: "white", width: 2 };
  return {
    title: `${state.contrast.title}: ${amount}${profiles.removed && `, corrected for ${profiles.removed}`}`,
    name: ["heat map", ...listName()],
    notes: [
      `The list: ${listWords()}. ${hitSentence()}`,
      ...remarks,
      "Colours are standard deviations (SD) from the gene's own mean, in variance-stabilised counts.",
      !geneTicks.length && key.join(" "),
    ],
    height: height + 12,
    x: {
      label: "Sample",
      range: xRange,
      ticks: nameTicks(
        profiles.samples.map((sample) => data.samples[sample]),
        0.75 * (width - (geneTicks.length ? 190 : 92)),
        20,
      ),
    },
    y: { label: geneTicks.length ? "" : "Pattern", range: yRange, ticks: geneTicks.length ? geneTicks : bandTicks },
    image: { rows, columns, color: (row, column) => DIVERGING.pixel(0.5 + value(row, column) / (2 * FARTHEST_Z)) },
    bars: groups,
    lines: [
      ...groups.slice(1).map(({ left }) => ({ x: [left, left], y: yRange, ...gap })),
      ...(geneTicks.length ? [] : bands.slice(1)).map(([top]) => ({ x: xRange, y: [top, top], ...gap })),
    ],
    legend: [
      ...[-2, -1, 1, 2].map((z) => ({
        label: `${z} SD`,
        color: DIVERGING.css(0.5 + z / (2 * FARTHEST_Z)),
        marker: "square",
      })),
      ...profiles.grouping.levels.slice(0, 24).map((label, level) => ({ label, color: colorOf(level) })),
    ],
    pick: (x, y) => [Math.min(Math.max(Math.round(y), 0), rows - 1), Math.min(Math.max(Math.round(x), 0), columns - 1)],
    tip: ([row, column]) => `${geneName(genes[row])}\n${sampleTip(profiles.samples[column])}`,
    click: ([row]) => showGene(genes[row]),
  };
}
