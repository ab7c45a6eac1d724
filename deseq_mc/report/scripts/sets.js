// The gene sets of the chosen contrast.

let setTable;

function listSet(set) {
  const words = `that carry “${set.description || set.set}”`;
  setTable.mark(set);
  goToGenes({
    words,
    genes: () => set.names().flatMap(genesCalled),
    unknown: set.names().filter((name) => name && !genesCalled(name).length),
  });
}

function setColumns(sets, isHit) {
  const number = (title, name, text, falls) => ({
    title,
    falls,
    key: (set) => (falls ? -set[name] : set[name]),
    text: (set) => text(set[name]),
  });
  const pColumn = (title, name) => ({ title, key: (set) => -set[name] || NaN, text: (set) => pText(set[name]) });
  const alike = new Map();
  for (const set of sets.filter(isHit)) alike.set(set.group, (alike.get(set.group) ?? 0) + (set.group !== set.set));
  const others = (set) => alike.get(set.set) ?? 0;
  return [
    { title: "Set", text: (set) => set.set },
    ...(sets.some((set) => set.description) ? [{ title: "Description", text: (set) => set.description }] : []),
    { title: "Direction", text: (set) => set.direction },
    number("Size", "size", thousands, true),
    number("Effect", "effect", (effect) => (Number.isNaN(effect) ? "NA" : effect.toFixed(2)), true),
    pColumn("p-value", "pvalue"),
    pColumn("Adjusted p", "padj"),
    { title: "Hits like it", falls: true, key: (set) => -others(set), text: (set) => thousands(others(set)) },
    { title: "Genes that carry it", text: (set) => set.names().join("; ") },
  ];
}

function setsOf(found) {
  const { fields, members, names } = found;
  return (found.rows ??= fields.set.map((set, row) => ({
    description: "",
    group: set,
    ...Object.fromEntries(Object.entries(fields).map(([name, values]) => [name, values[row]])),
    names: () =>
      Array.from(members.subarray(fields.end[row - 1] ?? 0, fields.end[row]), (code) => names[code]).filter(
        (name) => name !== "NA",
      ),
  })));
}

function showSets() {
  const found = data.sets.find(({ name }) => name === state.contrast.name);
  const sets = found ? setsOf(found) : [];
  const isBelowLimit = belowLimit();
  const isHit = (set) =>
    set.padj > 0 &&
    isBelowLimit(set.padj, set.isHit) &&
    (!state.direction || set.direction === (state.direction > 0 ? "up" : "down"));
  const term = byId("set-search").value.trim().toLowerCase();
  const genes = new Set(term && genesCalled(term).flatMap((gene) => [data.ids[gene], geneName(gene)]));
  const matches = (set) =>
    `${set.set} ${set.description}`.toLowerCase().includes(term) ||
    (genes.size && set.names().some((name) => genes.has(name)));
  const hits = sets.filter(isHit);
  const names = new Set(hits.map(({ set }) => set));
  const leaders = hits.filter((set) => set.group === set.set || !names.has(set.group));
  setTable.show(setColumns(sets, isHit), term ? sets.filter(matches) : byId("only-leaders").checked ? leaders : sets);
  const tested = data.contrasts
    .filter(({ name }) => data.sets.some((each) => each.name === name))
    .map(({ title }) => `“${title}”`);
  byId("sets-title").textContent = sets.length
    ? `${state.contrast.title}: ${thousands(hits.length)} of ${plural(found.total, "set")} are hits, in ${plural(leaders.length, "group")}.${sets.length < found.total ? ` The page holds the best ${thousands(sets.length)}.` : ""} Click a set to mark its genes in the volcano.`
    : `No sets were tested for “${state.contrast.title}”. Choose ${short(tested.join(" or "), 200)} above.`;
}

function startSets() {
  setTable = new PagedTable("set", listSet, () => `sets ${state.contrast.name}`);
  byId("set-search").oninput = byId("only-leaders").onchange = showSets;
}
