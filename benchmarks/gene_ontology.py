"""What all of human GO adds to `enrich`: python -m benchmarks.gene_ontology GO.obo TERMS.tsv.

TERMS.tsv has a gene and a term on each line, as verification/gene_ontology.R writes them.
"""

import shlex
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.timing import timed
from deseq_mc import api

if __name__ == "__main__":
    obo, terms = (Path(path).resolve() for path in sys.argv[1:])
    genes = pd.read_csv(terms, sep="\t", dtype=str).iloc[:, 0].unique()
    counts = api.simulate(genes=len(genes), conditions=2, replicates=4)[0].set_axis(
        pd.Index(genes, name="gene")
    )
    plain = f"deseq-mc enrich fit.parquet --sets {shlex.quote(str(terms))} -o sets.tsv"
    with_ontology = f"{plain} --ontology {shlex.quote(str(obo))}"
    commands = {
        "the terms as annotated": plain,
        "with --ontology": with_ontology,
        "with --ontology --either-way": f"{with_ontology} --either-way",
    }
    with TemporaryDirectory() as name:
        api.write(api.dispersion(counts, conditions=list("AAAABBBB")), Path(name, "fit.parquet"))
        for label, command in commands.items():
            seconds, peak = timed(command, Path(name))
            print(f"{len(genes):,} genes, {label}: {seconds:.2f} s, {peak} MiB")
