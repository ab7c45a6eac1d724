// Two contrasts side by side, and the test of whether they differ.

const directed = () => data.contrasts.filter(({ directions }) => directions);
const isSame = (first, second) => JSON.stringify(first) === JSON.stringify(second);

// If both are one comparison, at two levels of one other variable: that variable and those levels.
function contextsOf(first, second) {
  const isOneComparison =
    first.factor && isSame([first.factor, first.sides, first.kind], [second.factor, second.sides, second.kind]);
  const [own, other] = [first, second].map(({ where }) => new Map(where));
  const names = [...own.keys()].filter((name) => other.has(name) && own.get(name) !== other.get(name));
  return isOneComparison && names.length === 1 ? [names[0], own.get(names[0]), other.get(names[0])] : null;
}

// If both compare something with one level, or one level with something: the two somethings.
function unsharedSides(first, second) {
  const areAlike =
    first.kind === "levels" &&
    isSame([first.kind, first.factor, first.where], [second.kind, second.factor, second.where]);
  const shared = areAlike ? first.sides.findIndex((side, place) => side === second.sides[place]) : -1;
  return shared < 0 ? null : [second.sides[1 - shared], first.sides[1 - shared]];
}

// The pair that the design suggests: of those that a test can tell apart, the first that has hits at the report's limits.
function firstPair() {
  if (data.firstPair) return data.firstPair;
  const contrasts = directed();
  const pairs = contrasts.flatMap((first, place) => contrasts.slice(place + 1).map((second) => [first, second]));
  const merit = (pair) =>
    3 * pair.some(({ significant }) => significant) + (contextsOf(...pair) ? 2 : unsharedSides(...pair) ? 1 : 0);
  return (data.firstPair = pairs.reduce((best, pair) => (merit(pair) > merit(best) ? pair : best), pairs[0]) ?? []);
}

// The `contrast` of this report that tests the difference, a `wider` test that includes it, and the `options` that make it.
function testOfDifference(first, second) {
  const [contexts, sides] = [contextsOf(first, second), unsharedSides(first, second)];
  const within = (where) => where.flatMap(([name, level]) => ["--within", `${name}=${level}`]);
  const factor = first.factor && first.factor !== data.factor ? ["--factor", first.factor] : [];
  const isOfLevels = first.kind === "levels" && first.isPlain && second.isPlain;
  const hasSame = (own, wanted) => isSame([...own].sort(), [...wanted].sort());
  if (contexts) {
    const rest = first.where.filter(([name]) => name !== contexts[0]);
    const isIt = (each) =>
      each.factor === first.factor && hasSame(each.between, contexts) && hasSame(each.sides, first.sides);
    const wider = data.contrasts.find(({ terms }) => terms.some((term) => hasSame(term, [first.factor, contexts[0]])));
    const chosen = first.kind === "slope" ? [] : ["--contrast", ...first.sides];
    // With two levels of each, the joint test asks just this.
    const levelCount = (name) => new Set(new Map(data.sheet).get(name)).size;
    const isOneQuestion = wider?.terms.length === 1 && levelCount(first.factor) * levelCount(contexts[0]) === 4;
    return {
      contrast: data.contrasts.find((each) => isIt(each) && isSame(each.where, rest)) ?? (isOneQuestion ? wider : null),
      wider,
      options: (isOfLevels || first.kind === "slope") && [
        ...factor,
        ...chosen,
        "--interaction",
        ...contexts,
        ...within(rest),
      ],
    };
  }
  const context = [...factor, ...within(first.where)];
  const areAlike = (each) => isSame([each.kind, each.factor, each.where], [first.kind, first.factor, first.where]);
  if (sides)
    return {
      contrast: data.contrasts.find((each) => areAlike(each) && hasSame(each.sides, sides)),
      options: isOfLevels && ["--contrast", ...sides, ...context],
    };
  const sum = ({ sides }) => `(${sides.map((side) => `\`${side}\``).join(" - ")})`;
  return { options: isOfLevels && areAlike(second) && ["--compare", `${sum(first)} - ${sum(second)}`, ...context] };
}

function showTestOfDifference(first, second) {
  if (first === second) return say("pair-test", "Choose two different contrasts.");
  const { contrast, wider, options } = testOfDifference(first, second);
  const link = (each) => [
    linkButton(each.title, () => select(null, { contrast: each, direction: 0, at: "genes" })),
    `, with ${plural(tallyOf(each, 0).hits, "hit")}. `,
  ];
  const command =
    options && code(`deseq-mc test-pairwise fit.parquet ${options.map(shellWord).join(" ")} | deseq-mc adjust`);
  const made = command
    ? ["This command tests exactly these two: ", command]
    : ["That takes a test of the difference itself, which this report does not hold."];
  const parts = contrast
    ? ["The test of that is ", ...link(contrast)]
    : [...(wider ? ["The test of that, for all levels at once, is ", ...link(wider)] : []), ...made];
  say("pair-test", element("b", {}, NO_EVIDENCE), " It may just miss the limit there. ", ...parts);
}

function pairChart(width) {
  const [first, second] = state.pair;
  const sides = state.pair.map((contrast) => ({
    title: contrast.title,
    hits: hitsOf(contrast, 0),
    change: (gene) => changeOf(contrast, "plain", gene),
  }));
  const genes = sharingOf(...sides);
  const lists = {
    same: ["same", { of: [first, second], not: [] }],
    opposite: ["opposite", { of: [first, second], not: [] }],
    first: ["any", { of: [first], not: [second] }],
    second: ["any", { of: [second], not: [first] }],
  };
  const rows = Object.entries(sharingWords(...sides)).map(([kind, words]) => [
    linkButton(words, () => listShared(...lists[kind], { direction: 0 })),
    thousands(genes[kind].length),
  ]);
  fillTable(byId("sharing"), ["Hits of", "Genes"], rows, [1]);
  showTestOfDifference(first, second);
  const chart = changesChart(...sides, width);
  const name = ["fold changes", first.name, second.name, ...limitsName(0)];
  return chart && { ...chart, name, notes: [hitSentence(0), ...chart.notes], click: goToGene };
}

function showPair() {
  all("#pair-choice select").forEach((box, side) => (box.value = directed().indexOf(state.pair[side])));
}

function startPair() {
  const boxes = all("#pair-choice select");
  for (const box of boxes) {
    fillSelect(
      box,
      directed().map(({ title }) => title),
    );
    box.onchange = () => {
      Object.assign(state, { pair: boxes.map(({ value }) => directed()[value]), at: "overlap" });
      remember();
      redraw("changes");
    };
  }
  new Figure("changes", pairChart);
}
