// The hits that contrasts share, as steps/present/overlap.py counts them for `plot overlap`.

const MOST_COMBINATIONS = 30;
const FIRST_COMPARED = 6;

const compared = () =>
  data.contrasts.filter(({ place }) => byId("overlap-choice").querySelectorAll("input")[place].checked);

const goesBothWays = (hits, gene) => hits.some((each) => each[gene] === 1) && hits.some((each) => each[gene] === -1);

// Each gene counts once, under exactly the contrasts that it is a hit of. The commonest combination comes first.
function combinationsOf(contrasts) {
  const [hits, found] = [contrasts.map((contrast) => hitsOf(contrast)), new Map()];
  for (const gene of data.genes) {
    if (!hits.some((each) => each[gene])) continue;
    const key = hits.reduce((key, each) => key + (each[gene] ? 1 : 0), "");
    if (!found.has(key)) found.set(key, { key, size: 0, opposed: 0 });
    found.get(key).size++;
    found.get(key).opposed += goesBothWays(hits, gene);
  }
  const side = (key, digit) => contrasts.filter((_, place) => key[place] === digit);
  return [...found.values()]
    .sort((a, b) => b.size - a.size || (a.key < b.key ? 1 : -1))
    .map((each) => ({ ...each, of: side(each.key, "1"), not: side(each.key, "0") }));
}

const titlesOf = (contrasts) => joined(contrasts.map(({ title }) => quoted(title)));

// `value` is "any", "same" or "opposite": how the genes' directions in the contrasts `of` compare.
function listShared(value, { of, not }, choices) {
  const contrast = of.includes(state.contrast) ? state.contrast : of[0];
  select({ kind: "shared", value, of, not }, { contrast, at: "genes", ...choices });
}

function showCombinations(combinations) {
  const rows = combinations.slice(0, 2 * MOST_COMBINATIONS).map((each) => {
    const link = (count, value) => (count ? linkButton(thousands(count), () => listShared(value, each)) : "0");
    const isSigned = each.of.filter(({ directions }) => directions).length > 1;
    const ways = isSigned ? [link(each.size - each.opposed, "same"), link(each.opposed, "opposite")] : ["", ""];
    return [titlesOf(each.of), link(each.size, "any"), ...ways];
  });
  fillTable(byId("combinations"), ["Hits of exactly", "Genes", "Same direction", "Opposite"], rows, [1, 2, 3]);
}

// One frame holds the bars, above zero, and the dots, below it.
function upset(width) {
  const contrasts = compared();
  const combinations = combinationsOf(contrasts);
  const shown = combinations.slice(0, Math.min(MOST_COMBINATIONS, Math.floor(width / 45)));
  showCombinations(combinations);
  const [barHeight, rowHeight] = [200, 18];
  const scale = barHeight / (shown[0]?.size ?? 1);
  const y = (row) => -rowHeight * (row + 0.8);
  const dots = (isMember) =>
    shown.flatMap(({ key }, column) =>
      range(key.length)
        .filter((row) => (key[row] === "1") === isMember)
        .map((row) => [column, row]),
    );
  const cloud = (isMember, color) => ({
    items: dots(isMember),
    x: ([column]) => column,
    y: ([, row]) => y(row),
    color,
    size: 10,
  });
  const rest =
    combinations.length > shown.length
      ? `: the ${shown.length} commonest of ${thousands(combinations.length)} combinations`
      : "";
  return {
    title: `Shared hits${["that go down", "", "that go up"][state.direction + 1].replace(/^./, " $&")}${combinations.length ? rest : ": none"}`,
    height: barHeight + 20 + rowHeight * (contrasts.length + 1),
    x: { range: [-0.6, Math.max(shown.length, 6) - 0.4], ticks: [] },
    y: {
      range: [-rowHeight * (contrasts.length + 1), barHeight + 20],
      ticks: contrasts.map((each, row) => [
        y(row),
        `${short(each.title, Math.floor(width / 18))} (${thousands(tallyOf(each).hits)})`,
      ]),
    },
    name: ["shared hits", ...limitsName(), checksum(contrasts.map(({ name }) => name).join())],
    notes: [hitSentence(), "A bar counts the hits of exactly the contrasts that are marked below it.", NO_EVIDENCE],
    bars: shown.flatMap(({ size, opposed }, column) => {
      const sides = { left: column - 0.35, right: column + 0.35 };
      return [
        { ...sides, top: scale * size, color: UP },
        { ...sides, top: scale * (size - opposed), color: DOWN },
      ].slice(opposed ? 0 : 1);
    }),
    legend: shown.some(({ opposed }) => opposed)
      ? [
          { label: "one direction", color: DOWN, marker: "square" },
          { label: "up in one contrast and down in another", color: UP, marker: "square" },
        ]
      : [],
    texts: shown.map(({ size }, column) => ({ x: column, y: scale * size + 2, text: thousands(size) })),
    clouds: [cloud(false, PALE), cloud(true, INK)],
    lines: shown.map(({ key }, column) => ({
      x: [column, column],
      y: [y(key.indexOf("1")), y(key.lastIndexOf("1"))],
      width: 2,
    })),
    pick: (x, y) => {
      const each = shown[Math.round(x)];
      if (!each?.opposed || y < 0 || y > scale * each.size) return each && { ...each, way: "any" };
      const same = each.size - each.opposed;
      return y > scale * same ? { ...each, size: each.opposed, way: "opposite" } : { ...each, size: same, way: "same" };
    },
    tip: (each) => `${plural(each.size, "gene")}${WAYS[each.way]}: ${titlesOf(each.of)}`,
    click: (each) => listShared(each.way, each),
  };
}

function startOverlap() {
  const pairwise = data.contrasts.filter(({ isMulti }) => !isMulti);
  const withHits = pairwise.filter(({ significant }) => significant);
  const first = (pairwise.length > FIRST_COMPARED && withHits.length > 1 ? withHits : pairwise).slice(
    0,
    FIRST_COMPARED,
  );
  for (const contrast of data.contrasts) {
    const box = Object.assign(element("input", { type: "checkbox" }), {
      checked: first.includes(contrast),
      onchange: () => redraw("upset"),
    });
    byId("overlap-choice").append(element("label", {}, box, contrast.title));
  }
  new Figure("upset", upset);
}
