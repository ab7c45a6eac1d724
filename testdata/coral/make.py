"""Write the simulated study of docs/coral-study.md. Its genes, counts and ontology are all invented."""

from hashlib import md5
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
GENES, COLONIES, STEPS, GENES_A_STEP = 2000, 5, 5, 6
BRANCHES = {
    "biological_process": [
        *("protein folding", "calcium ion transport", "innate immune response", "DNA repair", "cell cycle"),
        *("translation", "lipid storage", "autophagy", "cell adhesion", "cilium assembly", "glycolysis"),
        *("RNA splicing", "apoptosis", "endocytosis", "circadian rhythm", "sterol transport", "proteolysis"),
        *("ammonium transport", "chromatin remodeling", "Wnt signaling", "cell migration", "gametogenesis"),
        *("response to oxidative stress", "collagen assembly", "exocytosis", "fatty acid oxidation"),
    ],
    "molecular_function": ["kinase activity", "GTP binding", "peptidase activity", "zinc ion binding"],
}
# The log2 changes in the heat, dealt out in turn to a term's genes.
CHANGES = {
    "protein folding": [1.0],
    "response to oxidative stress": [0.6],
    "calcium ion transport": [-0.8],
    "innate immune response": [1.2, -1.2],
}


def stanza(number, name, namespace, link=""):
    return f"\n[Term]\nid: GO:99{number:05}\nname: {name}\nnamespace: {namespace}\n{link}"


def write_annotation(rng):
    """Give genes only the narrowest terms, and return the genes under each wider term."""
    stanzas, hits, members, free = [], [], {}, list(rng.permutation(GENES))
    for namespace, names in BRANCHES.items():
        for name in names:
            stanzas.append(stanza(wide := len(stanzas), name, namespace))
            for step in range(1, STEPS + 1):
                link = f"relationship: part_of GO:99{wide:05}\n"
                genes = [free.pop() for _ in range(GENES_A_STEP + rng.integers(-2, 5))]
                hits += [(gene, len(stanzas)) for gene in genes]
                stanzas.append(stanza(len(stanzas), f"{name}, step {step}", namespace, link))
                members.setdefault(name, []).extend(genes)
    (HERE / "ontology.obo").write_text("format-version: 1.2\ndata-version: invented\n" + "".join(stanzas))
    rows = (
        f"g{gene}.t1\t{md5(str(gene).encode()).hexdigest()}\t300\tPfam\tPF9{term:04}\t-\t1\t90\t1.0E-20\tT\t"
        f"01-01-2025\t-\t-\tGO:99{term:05}(InterPro)\t-\n"
        for gene, term in sorted(hits)
    )
    (HERE / "interproscan.tsv").write_text("".join(rows))
    return members


def write_counts(rng, members):
    """Each colony gives a control and a heated fragment. The genes of a term vary together."""
    colonies, is_hot = np.tile(np.arange(COLONIES), 2), np.repeat([0, 1], COLONIES)
    logs = rng.normal(7, 2, GENES) + rng.normal(0, 0.4, (COLONIES, GENES))[colonies]
    for name, genes in members.items():
        logs[:, genes] += rng.normal(0, 0.1, (len(colonies), 1))
        logs[:, genes] += np.outer(is_hot, np.resize(CHANGES.get(name, [0]), len(genes)))
    counts = rng.negative_binomial(15, 15 / (15 + 2**logs))
    sheet = pd.DataFrame({"colony": list("ABCDE") * 2, "treatment": np.where(is_hot, "heat", "control")})
    sheet.index = pd.Index(sheet["colony"] + "_" + sheet["treatment"], name="sample")
    sheet.to_csv(HERE / "samples.tsv", sep="\t")
    genes = pd.Index([f"g{gene}" for gene in range(GENES)], name="gene")
    pd.DataFrame(counts.T, genes, list(sheet.index)).to_csv(HERE / "counts.tsv", sep="\t")


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    write_counts(generator, write_annotation(generator))
