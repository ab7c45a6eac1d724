from contextlib import nullcontext

import numpy as np
import pyarrow as pa
import pytest

from deseq_mc import api
from deseq_mc.errors import DataError, UsageError
from deseq_mc.model.counts import CountTable, Normalization
from deseq_mc.model.results import Results
from deseq_mc.steps.filter import filter_table
from deseq_mc.steps.options.results import FilterOptions
from tests.steps.experiments import counts_for, sheet_of

NAN, INF = float("nan"), float("inf")
PAIRS = Results(
    pa.table(
        {
            "gene": list("abcdabcd"),
            "gene_name": ["Actb", "Brca1", "Cdk2", "Dmd"] * 2,
            "contrast": ["B_vs_A"] * 4 + ["C_vs_A"] * 4,
            "baseMean": [10.0, 20, 30, 0] * 2,
            "log2FoldChange": [2.0, -1, 0.5, NAN, -3, 2.5, 0, NAN],
            "padj": [0.01, 0.001, 0.05, NAN, 0.002, 0.5, 0.9, NAN],
            "row": list("01234567"),
        }
    )
)
UNADJUSTED = Results(PAIRS.table.drop_columns("padj"))
MULTI = Results(pa.table({"gene": list("abc"), "maxLog2FoldChange": [INF, 1, NAN], "padj": [0.01] * 3}))
COUNTS = CountTable(
    pa.table({"gene": list("abcd")}),
    ("x", "y"),
    np.array([[10.0, 10, 9, 0], [10, 0, 9, 0]]),
    normalization=Normalization(np.array([0.5, 2]), "given"),
)


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({}, "014"),
        ({"padj": 0.002}, "1"),
        ({"fold_change": 4}, "045"),
        ({"padj": 0.05, "lfc": 2}, "04"),
        ({"direction": "down"}, "14"),
        ({"direction": "up", "lfc": 0}, "025"),
        ({"min_mean": 20}, "1256"),
        ({"sort": True}, "140"),
        ({"top": 4}, "1402"),
        ({"min_mean": 0, "sort": True}, "14025637"),
        ({"per_gene": True}, "41"),
        ({"per_gene": True, "padj": 0.05, "fold_change": 4}, "41"),
        ({"per_gene": True, "padj": 0.05, "direction": "up"}, "0"),
        ({"genes": ["c", "Dmd", "absent"]}, "2367"),
        ({"exclude_genes": ["a"], "padj": 0.05}, "1"),
        ({"padj": 1e-9, "sort": True, "per_gene": True}, ""),
    ],
)
def test_rows_that_pass(options, rows):
    assert "".join(filter_table(PAIRS, FilterOptions(**options)).column("row").to_pylist()) == rows


def test_an_infinite_fold_change_passes_and_a_missing_one_does_not():
    assert filter_table(MULTI, FilterOptions(fold_change=1000)).column("gene").to_pylist() == ["a"]


@pytest.mark.parametrize("tie_break", [{"log10Pvalue": [-400.0, -900, -500]}, {"stat": [40.0, -90, 50]}])
def test_underflowed_pvalues_still_sort(tie_break):
    table = Results(pa.table({"gene": list("abc"), "pvalue": [0.0] * 3, "padj": [0.0] * 3, **tie_break}))
    assert filter_table(table, FilterOptions(top=2)).column("gene").to_pylist() == ["b", "c"]


@pytest.mark.parametrize(
    "options", [{}, {"padj": 0.1}, {"lfc": 1}, {"fold_change": 2}, {"direction": "up"}, {"top": 5}]
)
def test_outcomes_cannot_be_selected_before_adjusting(options):
    with pytest.raises(DataError, match="adjust"):
        filter_table(UNADJUSTED, FilterOptions(**options))


def test_means_and_names_can_be_selected_before_adjusting():
    assert filter_table(UNADJUSTED, FilterOptions(min_mean=15, exclude_genes=["b"])).column(
        "row"
    ).to_pylist() == ["2", "6"]


def test_a_list_may_miss_a_table_of_hits_but_not_a_whole_table():
    assert filter_table(filter_table(PAIRS, FilterOptions()), FilterOptions(genes=["c"])).table.num_rows == 0
    with pytest.raises(DataError, match="same kind of ids"):
        filter_table(PAIRS, FilterOptions(genes=["ENSG1"]))


@pytest.mark.parametrize(
    ("options", "genes"),
    [
        ({"min_count": 10}, "ab"),
        ({"min_count": 10, "min_samples": 2}, "a"),
        ({"min_samples": 2}, "ac"),
        ({"min_count": 1, "exclude_genes": ["b"]}, "ac"),
        ({"min_count": 11}, ""),
    ],
)
def test_count_tables_are_filtered_on_raw_counts(options, genes):
    kept = filter_table(COUNTS, FilterOptions(**options))
    assert kept.genes["gene"].to_pylist() == list(genes)
    assert kept.normalization.size_factors is COUNTS.normalization.size_factors


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (PAIRS, {"fold_change": 0.5}, "1 or more"),
        (PAIRS, {"padj": 5}, "from 0 to 1"),
        (PAIRS, {"lfc": NAN}, "--lfc"),
        (PAIRS, {"fold_change": 2, "lfc": 1}, "Give one"),
        (PAIRS, {"min_count": 0}, "applies to a count table"),
        (MULTI, {"direction": "up"}, "test-pairwise"),
        (COUNTS, {"padj": 0.05}, "applies to results"),
        (COUNTS, {"min_samples": 3}, "from 1 to 2"),
        (COUNTS, {}, "give --min-count"),
    ],
)
def test_options_that_cannot_apply(table, options, message):
    with pytest.raises(UsageError, match=message):
        filter_table(table, FilterOptions(**options))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"min_cpm": 2}, "abd"),
        ({"min_cpm": 2, "min_samples": 2}, "ad"),
        ({"min_cpm": 2, "min_count": 5}, "ad"),
        ({"min_cpm": 2, "exclude_genes": ["d"]}, "ab"),
    ],
)
def test_counts_per_million_are_of_each_samples_own_reads(options, expected):
    counts = np.array([[2.0, 3, 1, 1e6 - 6], [20, 19, 19, 1e7 - 58]])
    table = CountTable(pa.table({"gene": list("abcd")}), ("shallow", "deep"), counts)
    assert filter_table(table, FilterOptions(**options)).genes["gene"].to_pylist() == list(expected)


def test_counts_per_million_are_not_taken_of_a_list():
    table = CountTable(pa.table({"gene": list("abcdefghij")}), ("x",), np.full((1, 10), 9.0))
    with pytest.raises(DataError, match="before the list"):
        filter_table(filter_table(table, FilterOptions(genes=["a"])), FilterOptions(min_cpm=1))


@pytest.mark.parametrize(
    ("choice", "is_refused"),
    [
        ({"genes": [f"g{row}" for row in range(120)]}, True),
        ({"exclude_genes": [f"g{row}" for row in range(20)]}, False),
        ({"min_count": 700, "min_samples": 6}, True),
        ({"min_count": 10, "min_samples": 6}, False),
    ],
)
def test_size_factors_come_from_a_cleaned_table_but_never_from_a_chosen_list(choice, is_refused):
    sheet = sheet_of(condition=list("aaabbb"))
    counts = counts_for(sheet, genes=300)
    counts.iloc[200:] //= 300
    kept = api.filter(counts, sheet, **choice)
    with pytest.raises(DataError, match="choose the genes afterwards") if is_refused else nullcontext():
        assert len(api.normalize(kept)) == len(kept) < 300
