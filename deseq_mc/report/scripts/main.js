// Starts the page, and keeps all its parts in step with the reader's choices.

function update(choices) {
  const { contrast } = Object.assign(state, choices);
  const tested = contrast.outcomes.reduce((count, outcome) => count + (contrast.fields.standing[outcome] > 0), 0);
  const meaning = contrast.meaning && `: ${contrast.meaning}`;
  const isUndirected =
    contrast.isMulti && state.direction ? " This test has no direction, so all its hits are shown." : "";
  byId("contrast").value = contrast.place;
  byId("contrast-title").textContent = contrast.title;
  byId("contrast-meaning").replaceChildren(
    "In the tables this is ",
    element("code", {}, contrast.name),
    `${meaning}. ${plural(tested, "gene")} had enough reads to be tested.${isUndirected}`,
  );
  showTotals();
  showTable();
  showGenePanel();
  if (setTable) showSets();
  return redraw("volcano", "ma", "gene-chart", "heat-map", "upset", ...Object.keys(data.contrastCharts));
}

// A link opens a contrast's hits, or its genes of one status.
function follow({ contrast: place, status }) {
  state.contrast = data.contrasts[place];
  select(
    status
      ? {
          words: `with the status ${status}`,
          genes: () => data.genes.filter((gene) => statusOf(state.contrast, gene) === status),
        }
      : null,
  );
}

// What is folded away on the screen is printed too.
function unfoldForPrinting() {
  const folded = all("details:not([open])");
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
}

async function start() {
  await load();
  Bokeh.logger.set_level("warn");
  startLimits();
  startTable();
  new Figure("volcano", volcano);
  new Figure("ma", maPlot);
  startGenePanel();
  new Figure("heat-map", heatMap);
  if (byId("overlap")) startOverlap();
  if (byId("sets")) startSets();
  startSamples();
  startDescribed();
  for (const tools of all("[data-table]")) tableTools(tools, byId(tools.dataset.table), () => tools.dataset.table);
  for (const link of all("a[data-contrast]")) link.onclick = () => follow(link.dataset);
  if (data.contrasts.some(({ changes }) => changes.shrunk)) {
    byId("kind").value = state.kind = "shrunk";
    byId("kind-label").hidden = false;
  }
  byId("kind").onchange = (event) => update({ kind: event.target.value });
  byId("contrast").onchange = (event) => update({ contrast: data.contrasts[event.target.value] });
  state.contrast = data.contrasts.find(({ isMulti }) => !isMulti) ?? data.contrasts[0];
  await select(null);
}

addEventListener("beforeprint", unfoldForPrinting);
const ready = start();
