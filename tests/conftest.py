"""Shared fixtures. `cli` runs a command in this process; `command` is the installed program."""

import gc
import os
import sys
from pathlib import Path

from deseq_mc.__main__ import OBJECTS_BETWEEN_COLLECTIONS
from deseq_mc.cli.handler import ONE_BLAS_THREAD

# The tests run as the program does. BLAS reads its limit once, when NumPy is first imported.
os.environ.update(ONE_BLAS_THREAD)

import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from hypothesis import settings

from deseq_mc.cli.main import main
from deseq_mc.model.gene_sets import TABLE, SetTable
from deseq_mc.steps.adjust.padj import adjust
from deseq_mc.steps.enrich.dispatch import enrich
from deseq_mc.steps.options.results import AdjustOptions
from deseq_mc.steps.options.testing import EnrichOptions

gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def testdata():
    return Path(__file__).parent.parent / "testdata"


@pytest.fixture(scope="session")
def command():
    return str(Path(sys.executable).with_name("deseq-mc"))


@pytest.fixture
def cli():
    def run(*arguments, input=None):
        # The runner restores the variables that it is given, which the command sets.
        unset = {"DESEQ_MC_THREADS": None, "OMP_NUM_THREADS": None}
        return CliRunner().invoke(main, list(map(str, arguments)), input, env=unset, catch_exceptions=False)

    return run


@pytest.fixture
def demo(testdata):
    """The demo's counts and sample sheet, as frames."""
    counts = pd.read_csv(testdata / "counts.tsv", sep="\t", index_col=0)
    return counts, pd.read_csv(testdata / "samples.tsv", sep="\t")


@pytest.fixture(scope="session")
def gene_sets():
    """Adjusted results of `enrich`. One set has the genes that rise most in an analysis's last contrast."""

    def make(analysis, **options):
        genes = analysis.fitted.genes["gene"].to_pylist()
        last = analysis.pairwise.table.to_pandas().tail(len(genes))
        sets = {f"set {start}": genes[start::15] for start in range(15)}
        sets[f"<u>rising in {last.numerator.iloc[0]}"] = last.nlargest(12, "stat").gene.tolist()
        rows = [{"set": name, "gene": gene} for name, members in sets.items() for gene in members]
        table = SetTable(pa.Table.from_pylist(rows), TABLE, "sets.tsv")
        found = enrich(analysis.fitted, EnrichOptions(sets=table, **options))
        return adjust([found], AdjustOptions())

    return make
