import numpy as np
import pandas as pd
import pytest

from deseq_mc import api
from deseq_mc.errors import DataError


@pytest.mark.parametrize("fit", ["parametric", "local"])
def test_dispersions_follow_the_truth(fit):
    counts, sheet, truth = api.simulate(genes=1500, replicates=6)
    errors = np.log(api.dispersion(counts, sheet, fit=fit)["dispersion"] / truth["dispersion"]).dropna()
    assert abs(errors.median()) < 0.1
    assert errors.std() < 0.35


def test_a_trend_that_rises_with_the_mean_falls_back_to_a_local_one(caplog):
    caplog.set_level("INFO", "deseq_mc")
    rng, means = np.random.default_rng(0), np.geomspace(200, 1e5, 600)[:, None]
    size = 3000 / np.sqrt(means)
    counts = pd.DataFrame(
        rng.negative_binomial(size, size / (size + means), (600, 8)), columns=list("abcdefgh")
    )
    fit = api.dispersion(counts.rename(index="g{}".format), conditions="x,x,x,x,y,y,y,y")
    assert "using --fit local" in caplog.text
    assert np.median(np.abs(np.log(fit["dispFit"] * size[:, 0]))) < 0.3


@pytest.mark.parametrize("genes", [1, 2, 5, 30])
@pytest.mark.parametrize("method", ["deseq2", "deseq"])
def test_a_few_genes_are_enough_to_run(genes, method):
    counts, sheet, _ = api.simulate(genes=genes, depth=500 * genes)
    fit = api.dispersion(api.normalize(counts, sheet.assign(one=1), size_factors="one"), method=method)
    assert (fit["dispersion"] > 0).all()
    for results in (api.test_multi(fit), api.test_pairwise(fit)):
        assert results["pvalue"][results["status"] != "outlier"].between(0, 1).all()


def test_no_replicates_need_a_known_value():
    counts, sheet, _ = api.simulate(genes=50, replicates=1)
    with pytest.raises(DataError, match="--value"):
        api.dispersion(counts, sheet)
    assert api.test_multi(api.dispersion(counts, sheet, value=0.04))["pvalue"].notna().all()


def test_a_changed_design_is_refitted_with_the_same_settings():
    counts, sheet, _ = api.simulate(genes=300, paired=True)
    design = f"~ {sheet.columns[-1]} + condition"
    later = api.test_pairwise(api.dispersion(counts, sheet, fit="mean"), design=design)
    pd.testing.assert_frame_equal(
        later, api.test_pairwise(api.dispersion(counts, sheet, design=design, fit="mean"))
    )


def test_a_table_filtered_down_to_no_reads_is_refused(demo):
    fit = api.dispersion(*demo)
    with pytest.raises(DataError, match="No gene has a read"):
        api.dispersion(fit[fit["baseMean"] == 0])
