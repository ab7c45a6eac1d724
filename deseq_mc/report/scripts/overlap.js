// The hits that contrasts share, as steps/present/overlap.py counts them for `plot overlap`.

const MOST_COMBINATIONS = 30;
const FIRST_COMPARED = 6;

const compared = () =>
  data.contrasts.filter(({ place }) => byId("overlap-choice").querySelectorAll("input")[place].checked);

// Each gene counts once, under exactly the contrasts that it is a hit of. The commonest combination comes first.
function combinationsOf(contrasts) {
  const [hits, found] = [contrasts.map(hitsOf), new Map()];
  for (const gene of data.genes) {
    if (!hits.some((each) => each[gene])) continue;
    const key = hits.reduce((key, each) => key + (each[gene] ? 1 : 0), "");
    found.get(key)?.push(gene) ?? found.set(key, [gene]);
  }
  const sorted = [...found].sort((a, b) => b[1].length - a[1].length || (a[0] < b[0] ? 1 : -1));
  return sorted.map(([key, genes]) => ({ key, genes, members: contrasts.filter((_, place) => key[place] === "1") }));
}

const combinationWords = ({ members }) => joined(members.map(({ title }) => `“${title}”`));

function listCombination(contrasts, combination) {
  const genes = () => combinationsOf(contrasts).find(({ key }) => key === combination.key)?.genes ?? [];
  if (!combination.members.includes(state.contrast)) state.contrast = combination.members[0];
  goToGenes({
    words: `found by ${combinationWords(combination)}, and by no other of the ${contrasts.length} contrasts compared`,
    genes,
  });
}

// One frame holds the bars, above zero, and the dots, below it.
function upset(width) {
  const contrasts = compared();
  const combinations = combinationsOf(contrasts);
  const shown = combinations.slice(0, Math.min(MOST_COMBINATIONS, Math.floor(width / 45)));
  const link = (each) => button(combinationWords(each), () => listCombination(contrasts, each), { class: "link" });
  fillTable(
    byId("combinations"),
    ["Hits of exactly", "Genes"],
    combinations.slice(0, 2 * MOST_COMBINATIONS).map((each) => [link(each), thousands(each.genes.length)]),
    1,
  );
  const [barHeight, rowHeight] = [200, 18];
  const scale = barHeight / (shown[0]?.genes.length ?? 1);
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
    bars: shown.map(({ genes }, column) => ({
      left: column - 0.35,
      right: column + 0.35,
      top: scale * genes.length,
      color: DOWN,
    })),
    texts: shown.map(({ genes }, column) => ({
      x: column,
      y: scale * genes.length + 2,
      text: thousands(genes.length),
    })),
    clouds: [cloud(false, PALE), cloud(true, INK)],
    lines: shown.map(({ key }, column) => ({
      x: [column, column],
      y: [y(key.indexOf("1")), y(key.lastIndexOf("1"))],
      width: 2,
    })),
    pick: (x) => shown[Math.round(x)],
    tip: (each) => `${plural(each.genes.length, "gene")}: ${combinationWords(each)}`,
    click: (each) => listCombination(contrasts, each),
  };
}

function startOverlap() {
  const first = data.contrasts.filter(({ isMulti }) => !isMulti).slice(0, FIRST_COMPARED);
  for (const contrast of data.contrasts) {
    const box = Object.assign(element("input", { type: "checkbox" }), {
      checked: first.includes(contrast),
      onchange: () => redraw("upset"),
    });
    byId("overlap-choice").append(element("label", {}, box, contrast.title));
  }
  new Figure("upset", upset);
}
