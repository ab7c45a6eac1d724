// Find genes by symbol or id, in any case, with or without a version.

// As in model/genes.py: in an accession the suffix is a version, but F55A3.1 and F55A3.2 are two genes.
const VERSIONED = /^((?:ens[a-z]+|[a-z]{2}_)\d+)\.\d+(?:_\d+)?(_par_y)?$/;
const keyOf = (name) => name.toLowerCase().replace(VERSIONED, "$1$2");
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

// Text is cut at lines, then at commas, then at spaces, but a name that has one of those stays whole.
function namesIn(text, separators = [/[\r\n\t]+/, /[,;]+/, /\s+/]) {
  const name = text.trim().replace(/^(["'])([^"']*)\1$/, "$2");
  if (!name) return [];
  if (!separators.length || genesCalled(name).length) return [name];
  return name.split(separators[0]).flatMap((part) => namesIn(part, separators.slice(1)));
}

// `named` are the genes that were asked for. A single term also lists the genes whose texts contain it.
function search(query) {
  const names = [...new Set(namesIn(query))];
  const named = [...new Set(names.flatMap(genesCalled))];
  const unknown = names.filter((name) => !genesCalled(name).length);
  const term = query.trim().toLowerCase();
  const contains = (gene) => data.texts.some(([, texts]) => texts[gene].toLowerCase().includes(term));
  const isOneTerm = names.length === 1 || !(named.length || /[\n,;]/.test(term));
  const similar = isOneTerm ? data.genes.filter((gene) => contains(gene) && !named.includes(gene)) : [];
  return { named, similar, unknown: similar.length && unknown.length ? [query.trim()] : unknown };
}

function runSearch() {
  const query = byId("search").value;
  if (!query.trim()) return select(null);
  const { named, similar, unknown } = search(query);
  const words = similar.length ? `whose name or text contains “${query.trim()}”` : "that you named";
  select({ words, genes: () => named.concat(similar), first: named, query, unknown }, named[0] ?? null);
}
