// Two lists side by side: their genes' fold changes against each other. The report and the summary of --by both use it.

const NO_EVIDENCE = "That a gene is a hit in only one list is no evidence that it behaves differently in the other.";
const SHARING_COLORS = { first: "#E69F00", second: "#56B4E9", same: DOWN, opposite: "#882255" };

// A side has a `title`, `hits` (by gene, the sign of a hit and otherwise 0) and `change(gene)`.
function sharingOf(first, second) {
  const genes = { first: [], second: [], same: [], opposite: [] };
  first.hits.forEach((own, gene) => {
    const other = second.hits[gene];
    if (own || other) genes[!other ? "first" : !own ? "second" : own === other ? "same" : "opposite"].push(gene);
  });
  return genes;
}

const sharingWords = (first, second) => ({
  same: "both, in the same direction",
  opposite: "both, in opposite directions",
  first: `only ${quoted(first.title)}`,
  second: `only ${quoted(second.title)}`,
});

function changesChart(first, second, width) {
  const [genes, words] = [sharingOf(first, second), sharingWords(first, second)];
  const every = Object.values(genes).flat();
  if (!every.length) return null;
  const sizes = every.flatMap((gene) => [first, second].map(({ change }) => Math.abs(change(gene))));
  const reach = padded([0, ...sizes], 0)[1];
  const [x, y] = [first, second].map(
    ({ change }) =>
      (gene) =>
        Math.min(Math.max(change(gene), -reach), reach),
  );
  const ends = [-1.05 * reach, 1.05 * reach];
  const axis = ({ title }) => ({ label: `log2: ${title}`, range: ends });
  return {
    title: "Fold changes of the hits of either list",
    height: Math.min(width - 92, 400),
    x: axis(first),
    y: axis(second),
    clouds: Object.entries(genes).map(([kind, items]) => ({
      items,
      x,
      y,
      color: SHARING_COLORS[kind],
      size: every.length > 200 ? 3.5 : 6,
      alpha: 0.7,
    })),
    lines: [
      { x: ends, y: ends, width: 0.8 },
      { x: ends, y: [0, 0], color: GREY, width: 0.6, isBehind: true },
      { x: [0, 0], y: ends, color: GREY, width: 0.6, isBehind: true },
    ],
    legend: Object.entries({ ...words, first: "on the x axis only", second: "on the y axis only" }).map(
      ([kind, text]) => ({
        label: `${thousands(genes[kind].length)} ${text}`,
        color: SHARING_COLORS[kind],
      }),
    ),
    notes: [`On the diagonal a gene changes alike in both. ${NO_EVIDENCE}`],
    zooms: true,
    tip: (gene) =>
      `${geneName(gene)}\n${[first, second].map(({ title, change }) => `${title}: ${changeText(change(gene))}`).join("\n")}`,
  };
}
