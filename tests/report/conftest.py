import numpy as np
import pyarrow as pa
import pytest

from deseq_mc.model.counts import CountTable
from deseq_mc.report.page import page
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.options.experiment import ExperimentOptions
from deseq_mc.steps.options.results import HitOptions
from deseq_mc.steps.options.run import RunOptions
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.present.contrasts import hit_rule, split_by_contrast
from deseq_mc.steps.present.overview import overview_of
from deseq_mc.steps.run import analyze
from deseq_mc.steps.simulate import simulate


@pytest.fixture(scope="session")
def overview():
    """From a count table and the options of `run` to the numbers of its report."""

    def make(table, rule=None, **options):
        analysis = analyze(table, RunOptions(**options))
        tables = {"multi": analysis.multi, "pairwise": analysis.pairwise}
        return overview_of(analysis.fitted, split_by_contrast(tables, rule or hit_rule(HitOptions())))

    return make


@pytest.fixture(scope="session")
def awkward(overview):
    """The overview and page of an experiment whose names look like code. Its first four genes are hits."""
    counts = simulate(SimulateOptions(genes=300, conditions=2, changed=0)).table.counts.copy()
    counts[:, :4] = np.outer([101, 95, 108, 4100, 3900, 4300], [1, 2, 3, 4])
    counts[3:, 4] = counts[3:, 4] + 3_000_000_001
    ids = ["</script><script>document.title='broken'</script>", r"$\oops$", "=1+1", "TP53"]
    ids += [f"TP53I{number}" for number in range(296)]
    samples = ("<script>alert(1)</script>", "$a$", "=2+2", "_b", "{{ 7 * 7 }}", "日本")
    table = CountTable(pa.table({"gene": ids}), samples, counts)
    numbers = overview(
        set_experiment(table, None, ExperimentOptions(conditions=["<b>$5"] * 3 + ["=A1 & $6"] * 3))
    )
    return numbers, page(numbers, title="<i>Title</i>").decode()
