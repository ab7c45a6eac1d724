import pandas as pd
import pytest

from deseq_mc import api
from deseq_mc.errors import DataError


@pytest.fixture(scope="module")
def experiment():
    counts, sheet, _ = api.simulate(genes=100, conditions=3, replicates=3)
    return counts, sheet


@pytest.mark.parametrize("is_fitted", [False, True])
def test_leaving_out_a_level_or_a_sample_is_leaving_it_out_of_the_sheet(experiment, is_fitted):
    counts, sheet = experiment
    given, odd = [api.dispersion(counts, sheet)] if is_fitted else [counts, sheet], sheet["sample"][0]
    found = api.test_pairwise(*given, where=["condition != B", f"sample!={odd}"])
    expected = api.test_pairwise(counts, sheet.query("condition != 'B' and sample != @odd"))
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("condition!=D", "no level 'D'"),
        ("sample!=nobody", "no level 'nobody'"),
        (["condition=A", "condition!=A"], "leaves no level"),
    ],
)
def test_a_slip_is_refused(experiment, where, message):
    with pytest.raises(DataError, match=message):
        api.normalize(*experiment, where=where)
