// The table of genes.

const ROUNDING = "They are rounded as on the page. The result tables have every digit.";
const MOST_BESIDE = 2; // the other contrasts whose fold changes fit on the screen
let geneTable;

// Whether this column of texts holds the ids or the symbols.
const isName = (place) => place === 0 || place === data.symbolColumn;

function whyNoHit(contrast, gene) {
  if (contrast.areAmbient[fieldOf(contrast, "status", gene)]) return "not counted as a hit";
  if (!passesPadj(contrast, gene)) return "no hit";
  const isLarge = reaches(changeOf(contrast, "plain", gene), state.lfc);
  return `no hit: ${isLarge ? "the other direction" : "change below the limit"}`;
}

function verdict(contrast, gene) {
  const [hit, status] = [hitsOf(contrast)[gene], statusOf(contrast, gene)];
  if (status === "absent") return "not in these results";
  const words = Math.abs(hit) === 1 ? contrast.directions[hit > 0 ? 0 : 1] : hit ? "hit" : whyNoHit(contrast, gene);
  const sample = contrast.outliers?.names[contrast.outliers.codes[gene]];
  const outlier = sample && sample !== "NA" ? `an extreme count in ${sample}` : "";
  const note = { ok: "", ...data.statusWords, ...(outlier && { outlier: "" }) }[status] ?? status;
  return [words, outlier, note].filter(Boolean).join("; ");
}

function changeColumn(contrast, kind, title = changesOf(contrast, kind).title) {
  const change = (gene) => changeOf(contrast, kind, gene);
  return { title, falls: true, key: (gene) => -change(gene), text: (gene) => changeText(change(gene)) };
}

function pColumn(contrast, name, title) {
  const code = (gene) => fieldOf(contrast, name, gene);
  return { title, key: (gene) => -code(gene) || NaN, text: (gene) => pText(code(gene)) };
}

// An interval belongs to the plain fold change.
function intervalColumns(contrast, isOnlyExported) {
  return (contrast.interval ?? []).map((ends, side) => {
    const key = (gene) => ends[data.detailPlaces[gene]] ?? NaN;
    return { title: `95% ${["from", "to"][side]}`, key, text: (gene) => changeText(key(gene)), isOnlyExported };
  });
}

// The plain change is always there, since the limit applies to it. A list of shared hits has the other contrasts' too.
function geneColumns() {
  const { contrast, kind, selection } = state;
  const isShrunk = changesOf(contrast, kind) !== contrast.changes.plain;
  const others = (selection?.beside ?? []).filter((other) => other !== contrast);
  const stands = (gene) => (fieldOf(contrast, "stands", gene) ? "yes" : "no");
  return [
    ...data.texts.map(([title, texts], place) => ({
      title,
      text: (gene) => texts[gene],
      ...(isName(place) ? { style: "id" } : { style: "cut", isSpare: true }),
    })),
    { title: "Mean count", falls: true, key: (gene) => -data.means[gene], text: (gene) => countText(data.means[gene]) },
    changeColumn(contrast, "plain"),
    ...intervalColumns(contrast, isShrunk || others.length > 0),
    ...(contrast.changes.shrunk ? [{ ...changeColumn(contrast, "shrunk"), isOnlyExported: !isShrunk }] : []),
    { ...pColumn(contrast, "pvalue", "p-value"), isOnlyExported: others.length > 0 },
    pColumn(contrast, "padj", "Adjusted p"),
    ...others.flatMap((other, place) => [
      { ...changeColumn(other, "plain", `log2 of ${other.title}`), isOnlyExported: place >= MOST_BESIDE },
      { ...pColumn(other, "padj", `Adjusted p of ${other.title}`), isOnlyExported: true },
    ]),
    { title: "Result", text: (gene) => verdict(contrast, gene), style: "words" },
    ...(contrast.standsWords ? [{ title: `Hit ${contrast.standsWords}`, text: stands, isOnlyExported: true }] : []),
  ];
}

function showTable() {
  const { contrast, list, listed } = state;
  geneTable.show(geneColumns(), listed);
  geneTable.reveal(state.gene);
  byId("listed").textContent = `The table lists ${listWords()}.`;
  byId("only-hits").checked = state.onlyHits;
  byId("only-standing").checked = state.onlyStanding;
  byId("only-standing").parentNode.hidden = !contrast.standsWords;
  byId("clear").hidden = !list && !state.pattern;
  for (const tool of all("#gene-tools button:not(:last-of-type)")) tool.disabled = !listed.length;
}

function describeGenes() {
  const { contrast, list } = state;
  return {
    name: ["genes", ...listName()],
    facts: [
      ["Contrast", `${contrast.title} (${contrast.name})`],
      ["Meaning", contrast.meaning],
      ["Listed", listWords()],
      ["Names asked for", list?.kind === "find" && list.value.trim().replace(/\s+/g, " ")],
      ["Hits", hitSentence()],
      ["Caution", list?.kind === "shared" && list.not.length && NO_EVIDENCE],
      ["Numbers", ROUNDING],
      ["To see it again, add this to the report's address", address()],
    ],
  };
}

function startTable() {
  const column = (name) => () => geneTable.items.map((gene) => [name(gene)]);
  const copies = {
    "Copy ids": column((gene) => data.ids[gene]),
    ...(data.symbolColumn && { "Copy symbols": column(geneName) }),
    "Copy link": wholeAddress,
  };
  geneTable = new PagedTable("gene", showGene, describeGenes, copies);
  byId("only-hits").onchange = (event) => update({ onlyHits: event.target.checked });
  byId("only-standing").onchange = (event) =>
    update({ onlyStanding: event.target.checked, onlyHits: true, pattern: "" });
  byId("clear").onclick = () => select(null);
}
