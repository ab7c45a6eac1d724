// The summary page of --by: one contrast's fold changes in two levels, against each other.

const geneName = (gene) => data.labels[gene];

function levelsChart(width) {
  const { title, levels } = data.comparisons[byId("contrast").value];
  const sides = all("select.level").map(({ value }) => ({
    ...levels[value],
    change: (gene) => levels[value].changes[gene],
  }));
  const genes = sharingOf(...sides);
  const rows = Object.entries(sharingWords(...sides)).map(([kind, words]) => [words, thousands(genes[kind].length)]);
  fillTable(byId("sharing"), ["Hits of", "Genes"], rows, [1]);
  const chart = changesChart(...sides, width);
  const name = ["fold changes", title, ...sides.map((side) => side.title)];
  return (
    chart && {
      ...chart,
      name,
      title: `${title}, in two levels of ${data.column}`,
      notes: [`A hit has ${data.rule}.`, ...chart.notes],
    }
  );
}

// The address holds the names of the contrast and of the two levels.
function followAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const place = (list, name, otherwise) =>
    [list.findIndex(({ title }) => title === name), otherwise].find((at) => at >= 0);
  byId("contrast").value = place(data.comparisons, fields.get("contrast"), 0);
  const { levels } = data.comparisons[byId("contrast").value];
  all("select.level").forEach((box, side) => {
    fillSelect(
      box,
      levels.map(({ title }) => title),
    );
    box.value = place(levels, fields.getAll("level")[side], side);
  });
  return redraw("changes");
}

function start() {
  keepWordsOfCodeWhole();
  startFigures();
  fillSelect(
    byId("contrast"),
    data.comparisons.map(({ title }) => title),
  );
  byId("contrast").parentNode.hidden = false;
  new Figure("changes", levelsChart);
  const chosen = (box) => [box.id || "level", box.selectedOptions[0].textContent];
  for (const box of all("select"))
    box.onchange = () => (location.hash = new URLSearchParams(all("select").map(chosen)));
  addEventListener("hashchange", followAddress);
  return followAddress();
}
