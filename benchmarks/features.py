"""The features that are timed through the command, the pipe and Python."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.experiments import write_sets
from benchmarks.timing import time_once

TERMS, TERMS_PER_GENE = 40_000, 8


def write_ontology(experiment):
    """Write a tree of about the Gene Ontology's size, and some of its terms for each gene."""
    generator, genes = np.random.default_rng(0), experiment.read("counts").index
    stanzas = (
        f"[Term]\nid: GO:{n:07}\nname: term {n}\nnamespace: biological_process\n"
        + f"is_a: GO:{n // 3:07}\n" * (n > 0)
        for n in range(TERMS)
    )
    (experiment.folder / "go.obo").write_text("format-version: 1.2\n\n" + "\n".join(stanzas))
    terms = generator.integers(TERMS, size=(len(genes), TERMS_PER_GENE))
    rows = (f"{gene}\tGO:{term:07}\n" for gene, own in zip(genes, terms, strict=True) for term in own)
    (experiment.folder / "terms.tsv").write_text("gene\tterm\n" + "".join(rows))


def write_r_matrix(experiment):
    script = 'saveRDS(as.matrix(read.delim("counts.tsv", row.names = 1)), "counts.rds")'
    time_once(f"Rscript -e '{script}'", experiment.folder)


class Feature(NamedTuple):
    step: str  # with its options
    keywords: str = ""  # the same options in Python
    scenario: str = "--replicates 4"  # options of `simulate`
    design: str = "~ condition"
    piped: str = ""  # the pipe's first step and its rest, if the step does not follow a plain `dispersion`
    counts: str = "counts.tsv"
    prepare: Callable = lambda experiment: None

    def jobs(self, experiment):
        """Return the command, the pipe and the call in Python."""
        first, _, rest = (self.piped or f"dispersion | {self.step}").partition(" | ")
        jobs = (
            f"{experiment.command(self.step)} > out.tsv",
            f"{experiment.command(first)} | deseq-mc {rest} -q > out.tsv",
            experiment.in_python(self.step.split()[0], self.keywords),
        )
        return [job.replace("counts.tsv", self.counts) for job in jobs]


TWO_GROUPS = "--conditions 2 --replicates 6"
FEATURES = {
    "All pairs of three groups": Feature("test-pairwise"),
    "`--each-vs-rest`": Feature("test-pairwise --each-vs-rest", "each_vs_rest=True"),
    "`--latent`": Feature(
        "test-pairwise --latent", "latent=True", piped="dispersion --latent | test-pairwise"
    ),
    "`--by`, two levels": Feature("test-pairwise --by batch", "by='batch'", "--replicates 4 --batches 2"),
    "A random intercept": Feature(
        "test-pairwise", "", "--replicates 4 --paired", "~ condition + (1|subject)"
    ),
    "`enrich`, 5,000 sets": Feature(
        "enrich --sets sets.gmt", "sets='sets.gmt'", prepare=lambda experiment: write_sets(experiment, 5000)
    ),
    "`enrich --ontology`": Feature(
        "enrich --sets terms.tsv --ontology go.obo",
        "sets='terms.tsv', ontology='go.obo'",
        prepare=write_ontology,
    ),
    "`rlog`": Feature("transform --method rlog", "method='rlog'"),
    "`normalize --bias`": Feature(
        "normalize --bias abundance", "bias=['abundance']", piped="normalize --bias abundance | test-pairwise"
    ),
    "All pairs from an `.rds`": Feature("test-pairwise", counts="counts.rds", prepare=write_r_matrix),
    "`check`, two groups": Feature("check", scenario=TWO_GROUPS),
    "`power`, two groups": Feature("power", scenario=TWO_GROUPS),
}
