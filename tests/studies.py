"""One small study with every kind of column and side file, for the tests that combine options."""

import itertools
import os
import shlex

import numpy as np
import pandas as pd

from tests.steps.experiments import counts_for, sheet_of

# The suite draws a few cases. `DESEQ_MC_DRAWS=300 pytest tests/test_routes.py` draws more.
DRAWS = int(os.environ.get("DESEQ_MC_DRAWS", "0"))
GENES = [f"g{row}" for row in range(240)]
RISING, CONTROLS = GENES[:30], GENES[-40:]
ONTOLOGY = "".join(
    f"[Term]\nid: GO:{term}\nname: term {term}\nnamespace: {space}\n\n"
    for term, space in enumerate(["biological_process", "molecular_function"] * 4)
)


def write_study(folder, seed=0, is_shuffled=False, leave_out=None):
    """Two tissues of six donors under three conditions. The first genes rise, most of all in mutants."""
    rng = np.random.default_rng(seed)
    cells = itertools.product(["liver", "brain"], range(6), "ABC")
    sheet = sheet_of(**dict(zip(["tissue", "donor", "condition"], zip(*cells, strict=True), strict=True)))
    sheet = sheet.assign(geno=np.where(sheet.donor < 3, "wt", "mut"), donor="d" + sheet.donor.astype(str))
    sheet = sheet.assign(age=rng.uniform(50, 80, 36).round(1), depth=rng.uniform(0.8, 1.2, 36).round(2))
    sheet = sheet.assign(library=sheet.donor + sheet.condition, hidden=rng.normal(size=36))
    counts = counts_for(sheet, len(GENES), seed, hidden=0.15)
    counts.iloc[200 - 30 : 200] //= 60
    steps = sheet.condition.map({"A": 0, "B": 1, "C": 2}) * sheet.geno.map({"wt": 0.5, "mut": 0.8})
    effects = np.exp2(np.linspace(0.2, 1.5, 30)[:, None] * steps.to_numpy())
    counts.iloc[:30] = (counts.iloc[:30] * effects).round().astype(int)
    counts.iloc[30:45] = (counts.iloc[30:45] / effects[::2]).round().astype(int)
    sheet = (
        sheet.drop(columns="hidden").query(f"not ({leave_out})")
        if leave_out
        else sheet.drop(columns="hidden")
    )
    tables = {
        "counts": counts,
        "samples": (sheet.sample(frac=1, random_state=seed) if is_shuffled else sheet).set_index("sample"),
        "factors": counts * 0 + rng.uniform(0.8, 1.25, counts.shape),
        "lengths": counts * 0 + rng.uniform(800, 1250, counts.shape),
        "other-lengths": counts * 0 + rng.uniform(800, 1250, counts.shape),
        "about": pd.DataFrame(
            {"gene_name": [gene.upper() for gene in GENES], "gc": rng.uniform(size=240)}, GENES
        ),
        "sets": pd.DataFrame(
            {
                "GO": [f"GO:{row * row // 7200}" for row in range(240)],
                "family": [f"f{row % 9}" for row in range(240)],
            },
            GENES,
        ),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.tsv", sep="\t", index_label=table.index.name or "gene")
    for name, genes in {"rising": RISING, "controls": CONTROLS, "others": GENES[30:]}.items():
        (folder / f"{name}.txt").write_text("\n".join(genes) + "\n")
    (folder / "go.obo").write_text(ONTOLOGY)
    line = '1\tx\tgene\t1\t9\t.\t+\t.\tgene_id "{0}"; gene_name "name-{0}";\n'
    (folder / "genes.gtf").write_text("".join(map(line.format, GENES)))


def piped(cli, line):
    """Run commands joined by `|`. Give the result of the first that fails, or else of the last."""
    output = None
    for command in line.split(" | "):
        result = cli(*shlex.split(command), input=output)
        assert "This is a bug" not in result.stderr, f"{line}\n{result.stderr}"
        if result.exit_code:
            break
        output = result.stdout_bytes
    return result
