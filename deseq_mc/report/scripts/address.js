// The reader's choices live in the address, after the #, so that reloading, Back and a link bring them again.
// Contrasts and genes stand there by name, so a link still works when the report is made anew.

let typing = null; // the source of the last change, if further changes from it are one step of Back
const endTyping = () => (typing = null);

function defaults() {
  return {
    contrast: data.contrasts[data.opening],
    padj: data.rule.padj,
    lfc: data.rule.lfc ?? 0,
    direction: 0,
    kind: data.contrasts.some(({ changes }) => changes.shrunk) ? "shrunk" : "plain",
    list: null,
    onlyHits: true,
    onlyStanding: false,
    pattern: "",
    gene: undefined,
    pair: firstPair(),
    at: null,
  };
}

function address() {
  const { contrast, list, pair, gene } = state;
  const usual = defaults();
  const names = (key, contrasts = []) => contrasts.map(({ name }) => [key, name]);
  const fields = [
    ["contrast", contrast.name],
    ["padj", state.padj],
    (state.lfc || usual.lfc) && (roundFold() ? ["fold", roundFold()] : ["lfc", state.lfc]),
    state.direction && ["direction", directionName()],
    state.kind !== usual.kind && ["changes", state.kind],
    ...(list ? [[list.kind, list.value], ...names("of", list.of), ...names("not", list.not)] : []),
    state.onlyHits === Boolean(list) && ["show", state.onlyHits ? "hits" : "all"],
    state.onlyStanding && ["standing", "yes"],
    state.pattern && ["pattern", state.pattern],
    gene !== null && ["gene", data.ids[gene]],
    ...(pair.some((each, place) => each !== usual.pair[place]) ? names("pair", pair) : []),
    state.at && ["at", state.at],
  ];
  return `#${new URLSearchParams(fields.filter(Boolean))}`;
}

const wholeAddress = () => location.href.split("#")[0] + address();

function remember(source = null) {
  if (address() === location.hash) return;
  try {
    history[source && source === typing ? "replaceState" : "pushState"](null, "", wholeAddress());
    say("address-note");
  } catch {
    say("address-note", "The browser refused to keep this view in the address, so a link will not lead to it.");
  }
  typing = source;
}

// Gives the choices that an address makes, and complaints about those that this report cannot follow.
function readAddress(hash) {
  const [fields, choices, complaints] = [new URLSearchParams(hash.slice(1)), defaults(), []];
  const lacks = (what, name) => complaints.push(`This report has no ${what} ${quoted(short(name, 80))}.`);
  const contrasts = (key) =>
    fields.getAll(key).flatMap((name) => contrastCalled(name) ?? (lacks("contrast", name), []));
  choices.contrast = contrasts("contrast")[0] ?? choices.contrast;
  for (const id of Object.keys(LIMITS).filter((id) => fields.has(id))) {
    const { choice, complaint } = readLimit(id, fields.get(id));
    if (choice) Object.assign(choices, choice);
    else complaints.push(complaint);
  }
  choices.direction = ["down", "", "up"].indexOf(fields.get("direction") ?? "") - 1;
  if (choices.direction < -1) choices.direction = (lacks("direction", fields.get("direction")), 0);
  if (fields.get("changes") === "plain") choices.kind = "plain";

  const kind = Object.keys(SELECTIONS).find((kind) => fields.has(kind));
  const known = complaints.length;
  const list = kind && { kind, value: fields.get(kind), of: contrasts("of"), not: contrasts("not") };
  if (list && complaints.length === known) {
    if (isSound(list)) choices.list = list;
    else lacks(`list of the kind ${kind} called`, list.value);
  }
  choices.pattern = fields.get("pattern") ?? "";
  choices.onlyStanding = fields.has("standing");
  choices.onlyHits = (fields.get("show") ?? (choices.list ? "all" : "hits")) !== "all";
  if (fields.has("gene")) {
    choices.gene = genesCalled(fields.get("gene"))[0];
    if (choices.gene === undefined) lacks("gene", fields.get("gene"));
  }
  const pair = contrasts("pair").filter(({ directions }) => directions);
  if (pair.length === 2 && choices.pair.length) choices.pair = pair;
  const at = fields.get("at") ?? hash.slice(1);
  choices.at = all("section[id]").some(({ id }) => id === at) ? at : null;
  return { choices, complaints };
}

// On Back and on reloading, the browser itself brings the reader to the same place.
function followAddress(isNewVisit) {
  const { choices, complaints } = readAddress(location.hash);
  Object.assign(state, choices);
  geneTable.sort = null;
  endTyping();
  show();
  say(
    "address-note",
    ...(complaints.length ? [`The link could not be followed in full. ${complaints.join(" ")}`] : []),
  );
  if (isNewVisit && location.hash) byId(state.at ?? "genes").scrollIntoView();
  return redrawChosen();
}

function startAddress() {
  addEventListener("hashchange", () => followAddress(false));
  // A plain link to a section would wipe the choices from the address.
  for (const link of all('a[href^="#"]:not([data-contrast])')) {
    link.onclick = (event) => {
      event.preventDefault();
      state.at = link.hash.slice(1);
      remember();
      byId(state.at).scrollIntoView();
      redraw();
    };
  }
  // Another level of --by opens on the same contrast, limits and gene.
  for (const link of all("a.sibling")) link.onclick = () => location.hash && (link.hash = address());
  return followAddress(performance.getEntriesByType("navigation")[0]?.type === "navigate");
}
