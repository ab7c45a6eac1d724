// The ways to choose genes for the table. A list is { kind, value, of, not }: a text and some contrasts, so that the
// address can hold it. Each kind gives its `genes`, the `words` that follow "12 genes", and the `name` for a file.

const WAYS = { any: "", same: " in the same direction", opposite: " in opposite directions" };
const MOST_SPELLED = 4;

const setOf = ({ value, of: [contrast] }) => contrast && setsOf(contrast).find(({ set }) => set === value);

function boxOf({ value, of: [contrast] }) {
  const [plot, kind, ...ends] = value.split(" ");
  const isKnown = contrast && Object.hasOwn(GENE_PLOTS, plot) && ["plain", "shrunk"].includes(kind);
  return (
    isKnown && ends.length === 4 && ends.map(Number).every(Number.isFinite) && { plot, kind, ends: ends.map(Number) }
  );
}

const SELECTIONS = {
  find(list) {
    const { term, named, similar, unknown } = (list.found ??= search(list.value));
    const names =
      named.length > MOST_SPELLED ? [`${named.length} named ${checksum(named.join())}`] : named.map(geneName);
    return {
      genes: named.concat(similar),
      words: similar.length ? `whose name or text contains ${quoted(term)}` : "asked for by name",
      name: similar.length ? ["containing", term] : names,
      first: named,
      unknown,
    };
  },

  set(list) {
    const { set, description, genes, unplaced } = setOf(list);
    const lost = unplaced ? ` (${unplaced} more could not be told by their symbols)` : "";
    return {
      genes: genes(),
      words: `that carry the set ${quoted([set, description].filter(Boolean).join(" "))} in ${titlesOf(list.of)}${lost}`,
      name: ["set", set, list.of[0] !== state.contrast && list.of[0].name],
    };
  },

  status: ({ value }) => ({
    genes: data.genes.filter((gene) => statusOf(state.contrast, gene) === value),
    words: `with the status ${value}`,
    name: ["status", value],
  }),

  ambient: () => ({
    genes: judged(state.contrast, state.direction).ambient,
    words: "that pass the limits, but whose change ambient RNA explains",
    name: ["ambient"],
  }),

  shared({ value, of, not }) {
    const [wanted, unwanted] = [of, not].map((contrasts) => contrasts.map((contrast) => hitsOf(contrast)));
    const isShared = (gene) => wanted.every((hits) => hits[gene]) && !unwanted.some((hits) => hits[gene]);
    const goesTheWay = (gene) => value === "any" || goesBothWays(wanted, gene) === (value === "opposite");
    return {
      genes: data.genes.filter((gene) => isShared(gene) && goesTheWay(gene)),
      words: `that are hits of ${titlesOf(of)}${WAYS[value]}${not.length ? `, and not of ${titlesOf(not).replace("” and “", "” or “")}` : ""}`,
      name: ["shared", value, checksum(JSON.stringify([of, not].map((each) => each.map(({ name }) => name))))],
      beside: of.length + not.length > 2 ? of : [...of, ...not],
    };
  },

  box(list) {
    const { plot, kind, ends } = boxOf(list);
    const { x, y, axes, called } = GENE_PLOTS[plot](list.of[0], kind);
    const within = (value, low, high) => value >= low && value <= high;
    const span = (axis, low, high) =>
      `${axis.label} from ${[low, high].map((end) => (axis.powers ? countText(10 ** end) : end)).join(" to ")}`;
    return {
      genes: data.genes.filter((gene) => within(x(gene), ends[0], ends[1]) && within(y(gene), ends[2], ends[3])),
      words: `selected in the ${called} of ${titlesOf(list.of)} (${span(axes.x, ends[0], ends[1])}; ${span(axes.y, ends[2], ends[3])})`,
      name: ["selected", checksum(`${list.value} ${list.of[0].name}`)],
    };
  },
};

// Whether a list that came in the address makes sense in this report.
function isSound(list) {
  const checks = { set: setOf, box: boxOf, shared: ({ value, of }) => Object.hasOwn(WAYS, value) && of.length };
  return Boolean(checks[list.kind]?.(list) ?? !(list.kind in checks));
}

// List these genes, hits or not; or, with no list, the hits. Unless a gene is given, the first is shown.
function select(list, choices = {}, source = null) {
  geneTable.sort = null;
  return update({ list, onlyHits: !list, onlyStanding: false, pattern: "", gene: undefined, ...choices }, source);
}

// The genes of the table, the most significant first, after those that were asked for by name.
function listGenes() {
  const { contrast, list } = state;
  state.onlyStanding &&= state.onlyHits && Boolean(contrast.standsWords);
  if (!state.onlyHits) state.pattern = "";
  const selection = (state.selection = list && SELECTIONS[list.kind](list));
  const [hits, selected, first] = [hitsOf(contrast), new Set(selection?.genes), new Set(selection?.first)];
  let listed = rankingOf(contrast).filter((gene) => (!list || selected.has(gene)) && (!state.onlyHits || hits[gene]));
  if (state.onlyStanding) listed = listed.filter((gene) => fieldOf(contrast, "stands", gene));
  if (state.pattern) {
    const members = new Set(patternsOf(listed).find(({ words }) => words === state.pattern)?.genes);
    listed = listed.filter((gene) => members.has(gene));
  }
  state.listed = first.size ? listed.sort((a, b) => first.has(b) - first.has(a)) : listed;
  // A gene whose name merely contains the text must not pass for the one that was asked for.
  if (state.gene === undefined)
    state.gene = (selection?.first ?? (list ? listed : [...listed.slice(0, 1), rankingOf(contrast)[0]]))[0] ?? null;
}

// What the table holds, in full: "12 hits that are higher in B than in A, among all 20,000 genes".
function listWords() {
  const { contrast, selection, listed } = state;
  const among = selection
    ? `${plural(selection.genes.length, "gene")} ${selection.words}`
    : `all ${plural(data.genes.length, "gene")}`;
  const hits = hitsOf(contrast);
  if (!state.onlyHits) return `${among}, with ${plural(listed.filter((gene) => hits[gene]).length, "hit")}`;
  const narrowings = [
    state.direction && contrast.directionsInFull?.[state.direction > 0 ? 0 : 1],
    state.onlyStanding && contrast.standsWords,
    state.pattern && `with the pattern ${quoted(state.pattern)}`,
  ];
  return [plural(listed.length, "hit"), ...narrowings.filter(Boolean), `among ${among}`].join(", ");
}

function listName() {
  const { contrast, selection, onlyHits, onlyStanding, pattern } = state;
  const limits = limitsName(directionOf(contrast));
  return [
    contrast.name,
    ...limits,
    ...(selection?.name ?? []),
    onlyStanding && "standing",
    pattern,
    onlyHits ? "hits" : "all",
  ];
}
