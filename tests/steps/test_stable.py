"""`normalize --method stable`, against the depths that the counts were drawn with."""

import logging

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from deseq_mc import api
from deseq_mc.errors import DataError
from verification import assays

DEPTHS = np.tile([0.7, 1, 1.5], 4)
SHEET = pd.DataFrame(
    {
        "sample": [f"s{number}" for number in range(12)],
        "condition": np.repeat(["a", "b"], 6),
        "batch": np.tile(["x", "y"], 6),
        "level": np.repeat(list("pqrs"), 3),
        "dose": np.arange(12).astype(str),
    }
)
IN_B = (SHEET["condition"] == "b").to_numpy()


def drawn(share=0.0, exposure=IN_B, fold=4, depths=DEPTHS, genes=1500, spike_ins=0):
    """The first `share` of the genes rise `fold` times where the exposure is 1."""
    rng = np.random.default_rng(0)
    means = np.outer(rng.lognormal(5, 1.2, genes), depths)
    means[: int(share * genes)] *= float(fold) ** exposure
    ids = [f"g{row}" if row < genes - spike_ins else f"ERCC-{row:05}" for row in range(genes)]
    return pd.DataFrame(rng.poisson(means * rng.gamma(25, 1 / 25, means.shape)), ids, list(SHEET["sample"]))


def factors(counts, samples=SHEET, **options):
    return api.size_factors(api.normalize(counts, samples, **options))[SHEET["sample"]].to_numpy()


def error(estimates, depths=DEPTHS):
    return np.ptp(np.log(estimates / depths))


@pytest.mark.parametrize("samples", [SHEET, None, SHEET.assign(condition="a")])
def test_it_is_ratio_where_nothing_is_off(samples):
    counts = drawn(0.03)
    assert_array_equal(factors(counts, samples), factors(counts, method="ratio"))


@pytest.mark.parametrize(
    ("exposure", "options"),
    [
        (IN_B, {}),
        (IN_B, {"samples": None}),
        (IN_B, {"design": "~ batch + condition"}),
        (IN_B, {"design": "~ condition + batch"}),
        (IN_B & (SHEET["batch"] == "y").to_numpy(), {"design": "~ batch * condition"}),
        (np.arange(12) < 3, {"design": "~ level"}),
        (np.arange(12) / 11, {"design": "~ dose", "numeric": ["dose"]}),
    ],
)
def test_change_one_way_is_corrected(exposure, options):
    counts = drawn(0.35, exposure)
    assert error(factors(counts, method="ratio")) > 0.2
    assert error(factors(counts, **options)) < 0.07


def test_the_order_of_genes_and_samples_does_not_matter():
    counts = drawn(0.3, np.arange(12) < 3)
    expected = factors(counts, design="~ level")
    assert_array_equal(factors(counts[::-1], design="~ level"), expected)
    assert_allclose(factors(counts, SHEET[::-1], design="~ level"), expected, rtol=1e-7)


@pytest.mark.parametrize(
    ("options", "cause"), [({"share": 0.5}, "two groups"), ({"share": 0.75, "spike_ins": 40}, "ERCC")]
)
def test_it_stops_where_the_counts_cannot_tell_and_the_remedies_work(options, cause, caplog):
    counts = drawn(**options)
    with pytest.raises(DataError, match=f"{cause}.*--control-genes"):
        factors(counts)
    assert error(factors(counts, control_genes=list(counts.index[-40:]))) < 0.2
    assert len(api.test_multi(api.normalize(counts, SHEET, method="ratio"), method="moderated"))
    assert_array_equal(factors(counts, None), factors(counts, method="ratio"))
    assert cause in caplog.text


def test_spike_ins_that_agree_or_are_merely_sloppy_stop_nothing():
    counts = drawn(0.3, spike_ins=40)
    counts.iloc[-40:] *= np.array([1, 6, 1, 2, 1, 1, 5, 1, 4, 1, 8, 3])
    assert error(factors(counts)) < 0.07


def test_genes_that_are_switched_off_are_never_taken_for_the_unchanged():
    assert error(factors(drawn(0.6, fold=0))) < 0.07


@pytest.mark.parametrize(("share", "fold", "level"), [(0.12, 2, "INFO"), (0.4, 4, "WARNING")])
def test_change_one_way_is_a_warning_only_if_the_correction_exceeds_a_genes_scatter(
    share, fold, level, caplog
):
    with caplog.at_level(logging.INFO):
        factors(drawn(share, fold=fold))
    assert [each.levelname for each in caplog.records if "one way" in each.message] == [level]


def test_a_harmless_offset_leaves_ratio_alone():
    counts = drawn(0.03, genes=8000)
    assert_array_equal(factors(counts), factors(counts, method="ratio"))


def test_a_small_panel_is_not_corrected_by_chance():
    for start in range(0, 400, 40):
        counts = drawn(depths=10 * DEPTHS)[start : start + 40]
        assert_array_equal(factors(counts), factors(counts, method="ratio"))


@pytest.mark.parametrize("size", [2, 3, 15])
def test_near_empty_rows_do_not_decide_the_factors_of_abundant_ones(size):
    assay = assays.small_rna(1, size, background=3000)
    real, rest = assay.counts[:300], assay.counts[300:]
    tables = pd.concat([real, rest[rest.mean(axis=1) < 5]]), real
    whole, real = (api.size_factors(api.normalize(c, assay.samples)) for c in tables)
    assert np.abs(np.log(whole / real)).max() < 0.03


def test_a_bottleneck_stops_and_control_genes_go_on():
    assay = assays.screen(1, guides=1000)
    with pytest.raises(DataError, match=r"'treated' lacks .* bottleneck.*--control-genes"):
        api.normalize(assay.counts, assay.samples)
    values = api.normalize(assay.counts, assay.samples, control_genes=list(assay.counts.index[-300:]))
    assert_allclose(values[~assay.changed].mean() / values[~assay.changed].mean().mean(), 1, atol=0.15)


def test_sums_of_few_cells_centre_on_no_change_without_a_word_of_one_way_change(caplog):
    assay = assays.few_cells(1)
    with caplog.at_level(logging.INFO):
        sums = api.normalize(assay.counts, assay.samples)[~assay.changed].sum().to_numpy()
    assert abs(np.log(sums[6:].mean() / sums[:6].mean())) < 0.04
    assert "one way" not in caplog.text and "shallower" not in caplog.text


def test_a_slight_trend_or_a_slight_drift_of_spike_ins_stops_nothing():
    assay = assays.peaks(1, genes=12000, flattening=0.1)
    api.normalize(assay.counts, assay.samples)
    counts = drawn(spike_ins=80)
    counts.iloc[-80:, 6:] = counts.iloc[-80:, 6:] * 13 // 10
    assert error(factors(counts)) < 0.07


def test_a_few_abundant_genes_do_not_decide_for_a_sparse_table():
    depths = np.where(IN_B, 0.004, 0.002)
    counts = drawn(depths=depths)
    counts.iloc[:12] = np.where(IN_B, 300, 900)
    assert error(factors(counts), depths) < 0.5


def test_sparse_tables_follow_depth():
    depths = np.where(IN_B, 0.002, 0.001)
    assert error(factors(drawn(depths=depths)), depths) < 0.2


@pytest.mark.parametrize("failure", ["shallow", "few genes", "rRNA"])
def test_a_failed_library_does_not_move_the_others(failure):
    depths = DEPTHS * np.append(0.1 if failure == "few genes" else 0.001, np.ones(11))
    counts = drawn(depths=DEPTHS if failure == "few genes" else depths)
    if failure == "few genes":
        counts["s0"] *= np.arange(len(counts)) % 10 == 0
    if failure == "rRNA":
        counts.loc["g0", "s0"] = 500_000
    estimates = factors(counts)
    assert_array_equal(estimates[1:], api.size_factors(api.normalize(counts.iloc[:, 1:], method="ratio")))
    assert error(estimates, depths) < 0.2


@pytest.mark.parametrize("earlier", [None, SHEET.assign(condition=SHEET["batch"])])
def test_a_sheet_that_comes_later_gives_the_one_step_result(earlier, cli, tmp_path):
    counts, sheet, first = drawn(0.3, genes=600), tmp_path / "samples.csv", tmp_path / "first.tsv"
    SHEET.to_csv(sheet, index=False)
    api.write(api.normalize(counts, earlier), first)
    piped = cli("dispersion", first, "-s", sheet).stdout
    assert (
        piped.splitlines()[-1]
        == cli("dispersion", "-s", sheet, input=counts.to_csv()).stdout.splitlines()[-1]
    )


def test_a_filtered_table_keeps_the_factors_of_all_its_genes():
    normalized = api.normalize(drawn(0.3))
    few = api.filter(normalized, genes=[f"g{row}" for row in range(100)])
    assert_array_equal(api.size_factors(api.dispersion(few, SHEET, value=0.1)), api.size_factors(normalized))


@pytest.mark.parametrize(("step", "method"), [(api.test_pairwise, "wald"), (api.test_multi, "lrt")])
def test_deseq2s_tests_take_raw_counts_by_ratio_and_say_when_they_cannot(step, method, caplog):
    counts = drawn(0.3, genes=400)
    by_ratio = step(api.normalize(counts, SHEET, method="ratio"), method=method)
    assert_array_equal(step(counts, SHEET, method=method)["pvalue"], by_ratio["pvalue"])
    step(api.normalize(drawn(genes=400), SHEET), method=method)
    assert "--method ratio" not in "".join(r.message for r in caplog.records if r.levelname == "WARNING")
    step(api.normalize(counts, SHEET), method=method)
    assert f"so {method} will not give the numbers" in caplog.text
