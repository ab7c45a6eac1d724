// The gene sets of the chosen contrast.

let setTable;

function listSet(set) {
  setTable.mark(set);
  select({ kind: "set", value: set.set, of: [state.contrast] }, { at: "genes" });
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
  const ifAny = (name, column) => (sets.some((set) => set[name]) ? [column] : []);
  const others = (set) => alike.get(set.set) ?? 0;
  return [
    { title: "Set", text: (set) => set.set, style: sets.some((set) => set.description) ? "id" : "words" },
    ...ifAny("description", { title: "Name", text: (set) => set.description, style: "words" }),
    ...ifAny("namespace", { title: "Branch", text: (set) => set.namespace.replaceAll("_", " "), style: "brief" }),
    { title: "Direction", text: (set) => set.direction },
    number("Size", "size", thousands, true),
    number("Effect", "effect", (effect) => (Number.isNaN(effect) ? "NA" : effect.toFixed(2)), true),
    pColumn("p-value", "pvalue"),
    pColumn("Adjusted p", "padj"),
    { title: "Hits like it", falls: true, key: (set) => -others(set), text: (set) => thousands(others(set)) },
    { title: "Genes that carry it", text: (set) => set.genes().map(geneName).join("; "), style: "cut" },
    ...(data.symbolColumn
      ? [
          {
            title: "Their ids",
            text: (set) =>
              set
                .genes()
                .map((gene) => data.ids[gene])
                .join("; "),
            isOnlyExported: true,
          },
        ]
      : []),
  ];
}

function setsOf(contrast) {
  const found = data.sets.find(({ name }) => name === contrast.name);
  if (!found) return [];
  const { fields, members } = found;
  return (found.rows ??= fields.set.map((set, row) => ({
    description: "",
    namespace: "",
    group: set,
    ...Object.fromEntries(Object.entries(fields).map(([name, values]) => [name, values[row]])),
    genes: () => Array.from(members.subarray(fields.end[row - 1] ?? 0, fields.end[row])),
  })));
}

function showSets() {
  const found = data.sets.find(({ name }) => name === state.contrast.name);
  const [sets, isBelowLimit] = [setsOf(state.contrast), belowLimit()];
  const isHit = (set) =>
    set.padj > 0 && isBelowLimit(set.padj, set.isHit) && (!state.direction || set.direction === directionName());
  const term = byId("set-search").value.trim().toLowerCase();
  const genes = new Set(term && genesCalled(term));
  const matches = (set) =>
    `${set.set} ${set.description}`.toLowerCase().includes(term) ||
    (genes.size && set.genes().some((gene) => genes.has(gene)));
  const hits = sets.filter(isHit);
  const names = new Set(hits.map(({ set }) => set));
  const leaders = hits.filter((set) => set.group === set.set || !names.has(set.group));
  setTable.show(setColumns(sets, isHit), term ? sets.filter(matches) : byId("only-leaders").checked ? leaders : sets);
  const tested = data.sets.map(({ name }) => quoted(contrastCalled(name).title));
  const way = state.direction ? ` that go ${directionName()}` : "";
  const held = sets.length < found?.total ? ` The page holds the best ${thousands(sets.length)}.` : "";
  byId("sets-title").textContent = sets.length
    ? `${state.contrast.title}: ${thousands(hits.length)} of ${plural(found.total, "set")} are hits${way}, in ${plural(leaders.length, "group")}.${held}`
    : `No sets were tested for ${quoted(state.contrast.title)}. Choose ${short(tested.join(" or "), 200)} above.`;
}

function describeSets() {
  const [term, onlyLeaders] = [byId("set-search").value.trim(), byId("only-leaders").checked];
  const all = term ? `The sets that match ${quoted(term)}, hits or not` : "Every set of the page, hit or not";
  const isOfHits = onlyLeaders && !term;
  return {
    name: ["sets", state.contrast.name, `padj ${state.padj}`, directionName(), isOfHits ? "best hits" : term || "all"],
    facts: [
      ["Contrast", byId("sets-title").textContent],
      ["Listed", isOfHits ? "The best hit of each group of sets that share their genes" : all],
      ["Hits", `A hit is a set with an adjusted p-value below ${state.padj}.`],
      ["Numbers", ROUNDING],
    ],
  };
}

function startSets() {
  setTable = new PagedTable("set", listSet, describeSets);
  byId("set-search").oninput = byId("only-leaders").onchange = showSets;
}
