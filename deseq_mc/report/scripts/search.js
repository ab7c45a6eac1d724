// Find genes by symbol or id, in any case, with or without a version.

// As in model/genes.py: in an accession the suffix is a version, but F55A3.1 and F55A3.2 are two genes.
const VERSIONED = /^((?:ens[a-z]+|[a-z]{2}_)\d+)\.\d+(?:_\d+)?(_par_y)?$/;
const keyOf = (name) => name.toLowerCase().replace(VERSIONED, "$1$2");
const MOST_NEAR = 4;
const MOST_GUESSED = 5;
let genesByKey;

function genesCalled(name) {
  if (!genesByKey) {
    genesByKey = new Map();
    for (const gene of data.genes) {
      const [id, symbol] = [keyOf(data.ids[gene]), keyOf(data.symbols[gene])];
      for (const key of new Set([id, symbol, id.replace(/\.\d+$/, "")]))
        genesByKey.get(key)?.push(gene) ?? genesByKey.set(key, [gene]);
    }
    genesByKey.delete("");
  }
  const genes = genesByKey.get(keyOf(name)) ?? [];
  const exact = genes.filter((gene) => data.ids[gene] === name || data.symbols[gene] === name);
  return exact.length ? exact : genes;
}

// A name at the end of a sentence, or in brackets or quotes, as it is when it is copied from a paper.
const bare = (name) => name.replace(/^["'“‘([]+|["'”’)\].:!?]+$/g, "");

// Text is cut at lines, then at commas, then at spaces, but a name that has one of those stays whole.
function namesIn(text, separators = [/[\r\n\t]+/, /[,;]+/, /\s+/]) {
  const name = text.trim();
  const known = [name, bare(name)].find((each) => genesCalled(each).length);
  if (known || !separators.length) return [known ?? bare(name)].filter(Boolean);
  return name.split(separators[0]).flatMap((part) => namesIn(part, separators.slice(1)));
}

// `named` are the genes that were asked for. A single term also lists the genes whose texts contain it.
function search(query) {
  const names = [...new Set(namesIn(query))];
  const named = [...new Set(names.flatMap(genesCalled))];
  const unknown = names.filter((name) => !genesCalled(name).length);
  const term = names.length === 1 ? names[0] : query.trim();
  const lower = term.toLowerCase();
  const contains = (gene) => data.texts.some(([, texts]) => texts[gene].toLowerCase().includes(lower));
  const isOneTerm = names.length === 1 || !(named.length || /[\n,;]/.test(term));
  const similar = isOneTerm ? data.genes.filter((gene) => contains(gene) && !named.includes(gene)) : [];
  return { term, named, similar, unknown: similar.length && unknown.length ? [term] : unknown };
}

// Whether one letter more, less or other, or two exchanged, makes one text the other.
function isNear(a, b) {
  if (Math.abs(a.length - b.length) > 1) return false;
  let start = 0;
  while (start < a.length && a[start] === b[start]) start++;
  const restAgrees = (skippedA, skippedB) => a.slice(start + skippedA) === b.slice(start + skippedB);
  const isExchange = a[start] === b[start + 1] && a[start + 1] === b[start] && restAgrees(2, 2);
  return restAgrees(1, 1) || restAgrees(1, 0) || restAgrees(0, 1) || isExchange;
}

// The names of the most abundant genes that a mistyped name may have meant.
function nearNames(name) {
  const key = keyOf(name);
  const genes = [];
  for (const [other, called] of genesByKey) if (isNear(key, other)) genes.push(...called);
  return [...new Set(genes.sort((a, b) => data.means[b] - data.means[a]).map(geneName))].slice(0, MOST_NEAR);
}

function showUnknown(unknown) {
  if (!unknown.length) return say("not-found");
  const offer = (name, near) => {
    const names = namesIn(state.list.value).map((each) => (each === name ? near : each));
    return [" ", linkButton(near, () => find(names.includes(near) ? names.join(" ") : near))];
  };
  const guessed = unknown.length > MOST_GUESSED ? [] : unknown;
  const offers = guessed.flatMap((name) => nearNames(name).flatMap((near) => offer(name, near)));
  const noSymbols = ` This report has no column of symbols. It knows genes by ids such as ${data.ids[0]}, and `;
  say(
    "not-found",
    `Not found as a symbol or id (${thousands(unknown.length)}): ${unknown.join(", ")}.`,
    ...(offers.length ? [" Did you mean one of these?", ...offers] : []),
    ...(data.symbolColumn ? [] : [noSymbols, code("deseq-mc annotate"), " adds symbols."]),
  );
}

function showSearch() {
  const [box, { list, selection }] = [byId("search"), state];
  const text = list?.kind === "find" ? list.value : "";
  if (box.value.trim() !== text.trim()) box.value = text;
  box.rows = Math.min(box.value.split("\n").length, 4);
  showUnknown(selection?.unknown ?? []);
}

const find = (value, source) => select(value.trim() ? { kind: "find", value } : null, {}, source);
const goToGene = (gene) => select({ kind: "find", value: data.ids[gene] }, { gene, at: "genes" });

function startSearch() {
  const box = byId("search");
  box.oninput = () => find(box.value, "search");
  // Enter shows the gene. Shift and Enter start a new line.
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    endTyping();
    raisePanel();
  };
  box.onblur = endTyping;
}
