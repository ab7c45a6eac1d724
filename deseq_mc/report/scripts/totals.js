// Keeps the counts of hits in step with the limits, and says why there are none.

// A key is "place side". A count of one side holds whatever Direction is, so that it never reads as a false 0.
function totalOf(key) {
  const [place, side] = key.split(" ");
  const contrast = data.contrasts[place];
  return tallyOf(contrast, contrast.directions ? 0 : state.direction)[side];
}

function showTotals() {
  for (const node of all("[data-count]")) node.textContent = thousands(totalOf(node.dataset.count));
  for (const node of all("[data-verb]"))
    node.textContent = node.dataset[totalOf(node.dataset.verb) === 1 ? "one" : "many"];
  for (const node of all("[data-if-any]")) node.hidden = !totalOf(node.dataset.ifAny);
  for (const node of all("[data-if-none]")) node.hidden = totalOf(node.dataset.ifNone) > 0;
  const shares = all("[data-share]");
  const most = Math.max(1, ...shares.map((node) => totalOf(node.dataset.share)));
  for (const node of shares) node.style.setProperty("--share", totalOf(node.dataset.share) / most);
  for (const node of all(".rule")) node.textContent = ruleWords(state.direction);
  const isAsMade = state.padj === data.rule.padj && state.lfc === (data.rule.lfc ?? 0) && !state.direction;
  for (const node of all(".if-other-limits")) node.hidden = isAsMade;
  byId("totals").dataset.direction = directionName();
  if (byId("no-hits")) byId("no-hits").hidden = data.contrasts.some((contrast) => tallyOf(contrast, 0).hits);
}

function showAmbient() {
  const { ambient } = tallyOf(state.contrast);
  if (!ambient) return say("ambient-note");
  say(
    "ambient-note",
    `Ambient RNA, which leaks from other cells into every droplet, explains the change of ${plural(ambient, "gene")} within the limits. Such genes are not counted as hits here. `,
    linkButton("List them", () => select({ kind: "ambient", value: "yes" })),
  );
}

// Limits that no gene passes are blamed before the experiment is.
function showWhyNone() {
  const { contrast } = state;
  if (tallyOf(contrast).hits) return say("why-none");
  const listAll =
    state.onlyHits && !state.list
      ? [" ", linkButton("List all genes, the best first", () => update({ onlyHits: false }))]
      : [];
  if (!contrast.significant) {
    const isExplainedAbove = byId("no-hits") && contrast.place === data.opening;
    const why = isExplainedAbove ? ["The summary above says why."] : [contrast.whyNone.join(" ")];
    return say("why-none", "No gene is a hit of this contrast. ", ...why, ...listAll);
  }
  say(
    "why-none",
    `No gene passes these limits, but ${thousands(contrast.significant)} ${contrast.significant === 1 ? "has" : "have"} an adjusted p-value below ${data.usualPadj}. `,
    linkButton("Keep only that limit", () => update({ padj: data.usualPadj, lfc: 0, direction: 0 })),
  );
}

// The counts of the best genes whose response differs, along the course that the design gives.
function answerChart(place, width) {
  const contrast = data.contrasts[data.answer.place];
  const hits = hitsOf(contrast, 0);
  const gene = rankingOf(contrast).filter((gene) => hits[gene] && hasCounts(gene))[place] ?? null;
  const chart = countChart(gene, width, { course: data.courses[data.answer.course] });
  return chart && { ...chart, height: 170, click: () => select(null, { contrast, gene, direction: 0, at: "genes" }) };
}

// A link opens a contrast's hits, those of one side, those that stand, or its genes of one status.
function follow({ contrast: place, side, status, standing }, at) {
  const contrast = data.contrasts[place];
  if (standing) {
    const { padj, lfc, direction } = defaults();
    return select(null, { contrast, padj, lfc, direction, onlyStanding: true, at });
  }
  const direction = side === undefined ? state.direction : ["down", "", "up"].indexOf(side) - 1;
  select(status ? { kind: "status", value: status } : null, { contrast, direction, at });
}

function startTotals() {
  for (const link of all("a[data-contrast]")) {
    link.onclick = (event) => {
      event.preventDefault();
      follow(link.dataset, link.hash.slice(1));
    };
  }
  all("#answer figure").forEach(({ id }, place) => new Figure(id, (width) => answerChart(place, width)));
}
