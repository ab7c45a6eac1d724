// Starts the page, and keeps all its parts in step with the reader's choices.

// Shows the choices of `state` in all but the figures. `source` is the box that is being typed in, if any.
function show(source) {
  const { contrast } = state;
  const tested = contrast.outcomes.reduce((count, outcome) => count + (contrast.fields.standing[outcome] > 0), 0);
  const meaning = contrast.meaning && `: ${contrast.meaning}`;
  const isUndirected =
    contrast.isMulti && state.direction ? " This test has no direction, so all its hits are shown." : "";
  byId("contrast").value = contrast.place;
  byId("kind").value = state.kind;
  byId("kind").parentNode.hidden = !contrast.changes.shrunk;
  byId("contrast-title").textContent = contrast.title;
  byId("contrast-meaning").replaceChildren(
    "In the tables this is ",
    code(contrast.name),
    `${meaning}. ${plural(tested, "gene")} had enough reads to be tested. ${contrast.changeMeaning}${isUndirected}`,
  );
  for (const node of all("[data-of-contrast]")) node.hidden = Number(node.dataset.ofContrast) !== contrast.place;
  listGenes();
  showLimits(source);
  showTotals();
  showWhyNone();
  showAmbient();
  showTable();
  showSearch();
  showGenePanel();
  showPair();
  if (setTable) showSets();
}

function redrawChosen() {
  const ofAnswer = all("#answer figure").map(({ id }) => id);
  return redraw("volcano", "ma", "heat-map", "changes", "upset", ...ofAnswer, ...Object.keys(data.contrastCharts));
}

// Changes that come one after another from the same `source` are one step of Back.
function update(choices = {}, source = null) {
  Object.assign(state, { at: null }, choices);
  show(source);
  remember(source);
  if (state.at) byId(state.at).scrollIntoView();
  return redrawChosen();
}

function start() {
  keepWordsOfCodeWhole();
  prepareData();
  startFigures();
  startLimits();
  startTotals();
  startTable();
  startSearch();
  new Figure("volcano", volcano);
  new Figure("ma", maPlot);
  startGenePanel();
  new Figure("heat-map", heatMap);
  if (byId("changes")) startPair();
  if (byId("upset")) startOverlap();
  if (byId("sets")) startSets();
  startSamples();
  startDescribed();
  for (const tools of all("[data-table]"))
    tableTools(tools, byId(tools.dataset.table), () => ({ name: [tools.dataset.table], facts: [] }));
  const methods = () =>
    all("#methods-text, .references li").map((node) => node.textContent.trim().replace(/\s+/g, " "));
  copyButtons(byId("methods-tools"), { "Copy the methods and references": () => methods().join("\n\n") });
  byId("kind").onchange = (event) => update({ kind: event.target.value });
  byId("contrast").onchange = (event) => update({ contrast: data.contrasts[event.target.value], pattern: "" });
  return startAddress();
}
