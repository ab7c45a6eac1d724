// The table of genes, and what it lists.

let geneTable;

function verdict(contrast, gene) {
  const [hit, status] = [hitsOf(contrast)[gene], statusOf(contrast, gene)];
  const words = Math.abs(hit) === 1 ? contrast.directions[hit > 0 ? 0 : 1] : hit ? "hit" : "";
  const sample = contrast.outliers?.names[contrast.outliers.codes[gene]];
  const outlier = sample && sample !== "NA" ? `an extreme count in ${sample}` : "";
  const note =
    { ok: "", absent: "not in these results", ...data.statusWords, ...(outlier && { outlier: "" }) }[status] ?? status;
  return [words, outlier, note].filter(Boolean).join("; ");
}

// An interval belongs to the plain fold change.
function intervalColumns(contrast) {
  if (!contrast.interval || changesOf(contrast, state.kind) !== contrast.changes.plain) return [];
  return contrast.interval.map((ends, side) => {
    const key = (gene) => ends[data.detailPlaces[gene]] ?? NaN;
    return { title: `95% ${["from", "to"][side]}`, key, text: (gene) => changeText(key(gene)) };
  });
}

function geneColumns() {
  const { contrast, kind } = state;
  const pColumn = (title, name) => ({
    title,
    key: (gene) => -fieldOf(contrast, name, gene) || NaN,
    text: (gene) => pText(fieldOf(contrast, name, gene)),
  });
  return [
    ...data.texts.map(([title, texts]) => ({ title, text: (gene) => texts[gene] })),
    { title: "Mean count", falls: true, key: (gene) => -data.means[gene], text: (gene) => countText(data.means[gene]) },
    {
      title: changesOf(contrast, kind).title,
      falls: true,
      key: (gene) => -changeOf(contrast, kind, gene),
      text: (gene) => changeText(changeOf(contrast, kind, gene)),
    },
    ...intervalColumns(contrast),
    pColumn("p-value", "pvalue"),
    pColumn("Adjusted p", "padj"),
    { title: "Result", text: (gene) => verdict(contrast, gene) },
  ];
}

function showTable() {
  const { contrast, selection } = state;
  const [hits, onlyHits] = [hitsOf(contrast), byId("only-hits").checked];
  const [selected, first] = [new Set(selection?.genes()), new Set(selection?.first)];
  const listed = rankingOf(contrast).filter((gene) => (!selection || selected.has(gene)) && (!onlyHits || hits[gene]));
  state.listed = first.size ? listed.sort((a, b) => first.has(b) - first.has(a)) : listed;
  if (state.gene === undefined) state.gene = listed[0] ?? null;
  geneTable.show(geneColumns(), listed);
  geneTable.mark(state.gene);

  const among = selection ? `${plural(selected.size, "gene")} ${selection.words}` : plural(data.genes.length, "gene");
  byId("listed").textContent =
    `${among}, with ${plural(listed.filter((gene) => hits[gene]).length, "hit")}${onlyHits ? ". Only hits are listed." : "."}`;
  byId("clear").hidden = !selection;
  const unknown = selection?.unknown ?? [];
  byId("not-found").hidden = !unknown.length;
  byId("not-found").textContent = `Not found as a symbol or id (${thousands(unknown.length)}): ${unknown.join(", ")}`;
}

// List these genes, hits or not; or, with no selection, the hits. Unless a gene is given, the first is shown.
function select(selection, gene) {
  if (!selection?.query) byId("search").value = "";
  byId("only-hits").checked = !selection && tallyOf(state.contrast).hits > 0;
  geneTable.sort = null;
  return update({ selection, gene });
}

// For a selection that is made in another part of the page.
function goToGenes(selection) {
  byId("genes").scrollIntoView();
  select(selection);
}

function startTable() {
  const column = (name) => () => geneTable.items.map((gene) => [name(gene)]);
  const copies = {
    "Copy ids": column((gene) => data.ids[gene]),
    ...(data.symbolColumn && { "Copy symbols": column(geneName) }),
  };
  geneTable = new PagedTable("gene", showGene, () => `genes ${state.contrast.name}`, copies);
  byId("search").oninput = runSearch;
  byId("only-hits").onchange = () => update();
  byId("clear").onclick = () => select(null);
}
