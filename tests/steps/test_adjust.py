import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from deseq_mc import api
from deseq_mc.errors import DataError, UsageError
from deseq_mc.model.results import Results
from deseq_mc.steps.adjust.padj import adjust, filtering_curves
from deseq_mc.steps.filter import filter_results
from deseq_mc.steps.options.results import AdjustOptions, ResultFilterOptions

NAN = float("nan")


def results(genes="abc", **columns):
    return Results(pa.table({"gene": list(genes), **columns}))


def pair(name, pvalues, genes="abc"):
    return results(genes, contrast=[name] * len(genes), log2FoldChange=[1.0] * len(genes), pvalue=pvalues)


def screen(pvalues, name="condition", **columns):
    return results(contrast=[name] * 3, highest=["B"] * 3, pvalue=pvalues, **columns)


def powerless_at_low_means():
    rng = np.random.default_rng(0)
    means = np.append(np.zeros(100), rng.lognormal(1, 2, 1900))
    pvalues = np.where(means > 0, rng.uniform(size=2000) ** np.where(means > 20, 5, 1), NAN)
    status = np.where(means > 0, "ok", "all_zero")
    return results(map(str, range(2000)), baseMean=means, pvalue=pvalues, status=status)


def test_each_contrast_is_a_family_unless_pooled():
    tables = [pair("B_vs_A", [0.01, 0.04, NAN]), pair("C_vs_A", [0.02, 0.9, 0.03])]
    assert_allclose(adjust(tables, AdjustOptions()).numbers("padj"), [0.02, 0.04, NAN, 0.045, 0.9, 0.045])
    assert_allclose(
        adjust(tables, AdjustOptions(scope="pooled")).numbers("padj"), [0.05, 0.05, NAN, 0.05, 0.9, 0.05]
    )


def test_a_bare_table_with_its_own_column_name():
    adjusted = adjust([results(**{"P.Value": ["0.01", "NA", "4e-2"]})], AdjustOptions(column="P.Value"))
    assert adjusted.table.column_names == ["gene", "P.Value", "padj"]
    assert_allclose(adjusted.numbers("padj"), [0.02, NAN, 0.04])


@pytest.mark.parametrize("scope", ["contrast", "pooled"])
def test_a_table_with_no_rows_gains_the_column(scope):
    empty = powerless_at_low_means().take(np.arange(0))
    assert adjust([empty], AdjustOptions(scope=scope)).table.column_names[-1] == "padj"


def test_filtered_rows_say_why_and_match_the_curve():
    table = powerless_at_low_means()
    adjusted = adjust([table], AdjustOptions())
    means, threshold = table.numbers("baseMean"), filtering_curves(adjusted, AdjustOptions())[""].threshold
    assert threshold > 5
    assert_array_equal(np.isnan(adjusted.numbers("padj")), means < threshold)
    expected = np.select([means == 0, means < threshold], ["all_zero", "low_count"], "ok")
    assert adjusted.column("status").to_pylist() == expected.tolist()


def test_filtering_does_not_depend_on_row_order():
    table, order = powerless_at_low_means(), np.random.default_rng(1).permutation(2000)
    assert_array_equal(
        adjust([table.take(order)], AdjustOptions()).numbers("padj"),
        adjust([table], AdjustOptions()).numbers("padj")[order],
    )


@pytest.mark.parametrize("method", ["by", "holm", "bonferroni"])
def test_worst_case_methods_filter_only_when_asked(method):
    table = powerless_at_low_means()
    assert np.isnan(adjust([table], AdjustOptions(method=method)).numbers("padj")).sum() == 100
    assert (
        np.isnan(
            adjust([table], AdjustOptions(method=method, independent_filtering=True)).numbers("padj")
        ).sum()
        > 1000
    )


def test_replace_gives_what_adjusting_the_original_gives():
    table = powerless_at_low_means()
    again = adjust([adjust([table], AdjustOptions())], AdjustOptions(method="holm", replace=True))
    direct = adjust([table], AdjustOptions(method="holm"))
    assert_array_equal(again.numbers("padj"), direct.numbers("padj"))
    assert again.column("status").equals(direct.column("status"))


def test_replace_restores_the_statuses_that_the_numbers_show():
    columns = {"maxLog2FoldChange": [1, np.inf, 0], "stat": [1.0, 1, 0], "padj": [NAN] * 3}
    again = adjust([screen([0.5, 0.5, 1], status=["low_count"] * 3, **columns)], AdjustOptions(replace=True))
    assert again.column("status").to_pylist() == ["ok", "zero_group", "both_zero"]


def test_rows_chosen_by_outcome_are_not_adjusted_again():
    adjusted = adjust([powerless_at_low_means()], AdjustOptions())
    with pytest.raises(DataError, match="--replace"):
        adjust([adjusted], AdjustOptions())
    hits = filter_results(adjusted, ResultFilterOptions())
    with pytest.raises(DataError, match="through `filter`"):
        adjust([hits], AdjustOptions(replace=True))
    with pytest.raises(DataError, match="false discoveries"):
        adjust([Results(hits.table)], AdjustOptions(replace=True))


@pytest.mark.parametrize("method", ["bh", "by", "holm", "bonferroni", "qvalue"])
def test_replacing_in_a_whole_table_is_silent(method, caplog):
    adjust([adjust([powerless_at_low_means()], AdjustOptions(method=method))], AdjustOptions(replace=True))
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_rows_lost_to_another_tool_are_noticed(caplog):
    adjusted = adjust([powerless_at_low_means()], AdjustOptions())
    adjust([adjusted.take(np.flatnonzero(adjusted.numbers("pvalue") < 0.5))], AdjustOptions(replace=True))
    assert "lost rows" in caplog.text


def test_tables_of_different_shapes_are_stacked():
    adjusted = adjust([screen([0.01, 0.5, 0.6]), pair("B_vs_A", [0.1, 0.2, 0.3])], AdjustOptions())
    assert adjusted.column("highest").to_pylist() == ["B"] * 3 + ["NA"] * 3
    assert_array_equal(adjusted.numbers("log2FoldChange"), [NAN] * 3 + [1] * 3)
    assert_allclose(adjusted.numbers("padj"), [0.03, 0.6, 0.6, 0.3, 0.3, 0.3])


def test_analyses_that_share_a_contrast_name_stay_apart():
    tables = [pair("B_vs_A", [0.01, 0.5, 0.6]), pair("B_vs_A", [0.1, 0.2, 0.3]), results(pvalue=[1.0] * 3)]
    adjusted = adjust(tables, AdjustOptions(), names=["liver", "lung", "bare"])
    assert adjusted.column("contrast").to_pylist()[::3] == ["liver:B_vs_A", "lung:B_vs_A", "bare"]
    assert_allclose(adjusted.numbers("padj")[:6], [0.03, 0.6, 0.6, 0.3, 0.3, 0.3])


def test_pieces_of_one_contrast_are_one_family():
    pieces = [pair("B_vs_A", [0.01], "a"), pair("B_vs_A", [0.5, 0.6], "bc")]
    assert_allclose(adjust(pieces, AdjustOptions()).numbers("padj"), [0.03, 0.6, 0.6])


def test_staged_matches_genes_by_name():
    multi = screen([0.001, 0.9, NAN], status=["ok", "ok", "outlier"])
    pairs = [pair("B_vs_A", [1e-9, 1e-9, 0.01], "cba"), pair("C_vs_A", [0.2, 0.5, 0.5])]
    staged = adjust([*pairs, multi], AdjustOptions(scope="staged"))
    # Gene a: one of two genes passes, so Holm's 0.02 and 0.2 double. Gene b cannot beat its screen.
    assert_allclose(staged.numbers("padj"), [NAN, 0.9, 0.04, 0.4, 0.9, NAN, 0.002, 0.9, NAN])
    assert staged.column("status")[0].as_py() == "outlier"
    assert_array_equal(
        adjust([staged], AdjustOptions(scope="staged", replace=True)).numbers("padj"), staged.numbers("padj")
    )


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([pair("B_vs_A", [0.1] * 3)], "one test-multi result"),
        ([screen([0.1] * 3)], "test-pairwise results"),
        ([screen([0.1] * 3), screen([0.1] * 3, "time"), pair("B_vs_A", [0.1] * 3)], "got 2"),
        ([screen([0.1] * 3), pair("B_vs_A", [0.1] * 3, "abz")], "Gene 'z'"),
        ([screen([0.1] * 3), pair("B_vs_A", [0.1] * 3, "abb")], "Gene 'b' has several rows"),
    ],
)
def test_staged_refuses_tables_that_do_not_fit(tables, message):
    with pytest.raises(DataError, match=message):
        adjust(tables, AdjustOptions(scope="staged"))


@pytest.mark.parametrize(
    ("pvalues", "options", "error", "message"),
    [
        ([0.1, 1.5, 0.2], {}, DataError, "1.5 for gene 'b'"),
        (["0.1", "0.2", "<0.01"], {}, DataError, "'<0.01' for gene 'c'"),
        ([0.1] * 3, {"column": "p"}, DataError, "--column"),
        ([0.1] * 3, {"independent_filtering": True}, DataError, "baseMean"),
        ([0.1] * 3, {"alpha": 5}, UsageError, "--alpha"),
        ([0.1] * 3, {"method": "by", "scope": "staged"}, UsageError, "leave out --method"),
    ],
)
def test_refusals(pvalues, options, error, message):
    with pytest.raises(error, match=message):
        adjust([results(pvalue=pvalues)], AdjustOptions(**options))


@pytest.mark.parametrize(("method", "is_like_r"), [("wald", True), ("limma", True), ("moderated", False)])
def test_only_our_own_tests_leave_rs_filtering(method, is_like_r):
    table = powerless_at_low_means()
    labelled = adjust([table.with_column("method", pa.array([method] * 2000))], AdjustOptions(alpha=0.0001))
    bare = adjust([table], AdjustOptions(alpha=0.0001))
    assert np.array_equal(labelled.numbers("padj"), bare.numbers("padj"), equal_nan=True) == is_like_r


@pytest.mark.parametrize(
    ("design", "options", "is_sharper"),
    [
        ("~ batch + condition", {}, True),
        ("~ batch + condition", {"lfc_threshold": 0.5}, False),
        ("~ batch + condition", {"alternative": "greater"}, False),
        ("~ batch * condition", {}, False),
    ],
)
def test_staged_is_sharper_than_holm_only_where_a_changed_gene_must_have_a_pair(design, options, is_sharper):
    counts, samples, _ = api.simulate(genes=1000, replicates=4, batches=2)
    fit = api.dispersion(counts, samples, design=design)
    tables = [api.test_multi(fit), api.test_pairwise(fit, **options)]
    holm = api.adjust(tables[0], tables[1].drop(columns="numerator"), scope="staged")["padj"].to_numpy()
    staged = api.adjust(*tables, scope="staged")["padj"].to_numpy()
    assert not np.any(staged > holm) and np.any(staged < holm) == is_sharper
    for table in tables:
        table.attrs = {}  # as through a TSV
    assert_array_equal(api.adjust(*tables, scope="staged")["padj"], staged)
