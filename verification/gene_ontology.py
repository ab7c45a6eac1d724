"""The sets that `--ontology` makes of human genes, against `GOALL` of org.Hs.eg.db."""

import gzip
import re
from pathlib import Path

import pandas as pd
import pyarrow as pa

from deseq_mc.io.inputs.gene_sets import read_gene_sets
from deseq_mc.io.inputs.ontology import read_ontology
from deseq_mc.steps.enrich.matching import matched_sets
from deseq_mc.steps.options.testing import SetOptions
from verification.harness import Check, run_r

REGULATES = re.compile(r"^relationship: \w*regulates (\S+)", re.M)


def checks(context):
    direct, widened = human_terms(context)
    pairs = pd.read_csv(widened, sep="\t", dtype=str)
    theirs, genes = pairs.groupby("go_id")["gene_id"].agg(set).to_dict(), pairs["gene_id"].unique()
    text = gzip.decompress(context.real("go.obo.gz").read_bytes()).decode()

    ours = our_sets(direct, genes, text, context)
    with_regulators = our_sets(direct, genes, REGULATES.sub(r"is_a: \1", text), context)
    # GOALL also follows `regulates`, which we do not: a regulator is no part of what it regulates.
    alike = [term for term in with_regulators if with_regulators[term] == ours.get(term)]
    yield Check(
        "terms that differ from GOALL, where `regulates` adds no gene",
        sum(ours[term] != theirs.get(term) for term in alike),
        at_most=0,
        beside=f"of {len(alike):,}",
    )
    yield Check(
        "terms that differ from GOALL, with `regulates` written as `is_a`",
        sum(with_regulators.get(term) != theirs.get(term) for term in {*with_regulators, *theirs}),
        at_most=0,
        beside=f"of {len(theirs):,}",
    )


def human_terms(context):
    """Return the paths of two tables of Entrez ids and terms: as annotated, and GOALL."""
    paths = context.work / "human_terms.tsv", context.work / "human_goall.tsv"
    if not paths[1].exists():
        run_r(Path(__file__).with_suffix(".R"), *paths)
    return paths


def our_sets(direct, genes, obo, context):
    (path := context.work / "go.obo").write_text(obo)
    options = SetOptions(sets=read_gene_sets(direct), ontology=read_ontology(path))
    names, members = matched_sets(pa.table({"gene": genes}), options)
    bounds = zip(names["set"].to_pylist(), members.indptr, members.indptr[1:], strict=False)
    return {name: set(genes[members.indices[start:end]]) for name, start, end in bounds}
