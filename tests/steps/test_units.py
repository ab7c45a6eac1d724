"""The unit of a measurement changes its slope by that factor, and no p-value."""

import numpy as np
import pytest

from deseq_mc import api
from tests.steps.experiments import counts_for, sheet_of

SHEET = sheet_of(
    tissue=np.repeat(["liver", "brain"], 9),
    condition=list("AAABBBCCC") * 2,
    donor=[f"d{number}" for number in range(9)] * 2,
    reads=np.random.default_rng(0).uniform(2, 7, 18),
)


@pytest.mark.parametrize("design", ["~ tissue + condition + reads", "~ condition + reads + (1|donor)"])
@pytest.mark.parametrize(
    ("test", "factor"),
    [(api.test_pairwise, "reads"), (api.test_pairwise, "condition"), (api.test_multi, "reads")],
)
def test_huge_and_tiny_units_give_the_same_answer(design, test, factor):
    counts = counts_for(SHEET, genes=40, reads=0.1)
    plain, *others = (
        test(counts, SHEET.assign(reads=SHEET["reads"] * unit), design=design, factor=factor)
        for unit in (1, 1e7, 1e13, 1e-13)
    )
    for other, unit in zip(others, (1e7, 1e13, 1e-13), strict=True):
        np.testing.assert_allclose(other["pvalue"], plain["pvalue"], rtol=1e-3)
        if test is api.test_pairwise:
            change = other["log2FoldChange"] * (unit if factor == "reads" else 1)
            np.testing.assert_allclose(change, plain["log2FoldChange"], atol=1e-4)
        else:
            np.testing.assert_allclose(other["maxLog2FoldChange"], plain["maxLog2FoldChange"], atol=1e-4)
