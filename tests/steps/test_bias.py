"""`--bias` and `--normalization-factors`, against simulated truth and R, and on every route."""

import logging

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from deseq_mc import api
from deseq_mc.errors import DataError, UsageError
from deseq_mc.io.frames import counts_from_frame
from deseq_mc.io.read import read_counts
from verification.assays import biased, peaks

BOTH = {"bias": ["gc", "length"]}


def with_facts(assay):
    return assay.genes.astype(str).join(assay.counts)


def hits(assay, counts=None, **options):
    normalized = api.normalize(assay.counts if counts is None else counts, assay.samples, **options)
    found = api.adjust(api.test_pairwise(normalized))["padj"].to_numpy() < 0.05
    return np.sum(found & assay.changed), np.sum(found & ~assay.changed)


@pytest.fixture(scope="module")
def small():
    """A few genes, a factor for each count, and a sheet that suits every kind of design."""
    assay = biased(5, genes=300, size=6)
    sheet = assay.samples.assign(donor=list("abcdef") * 2, site=list("xxxyyy") * 2)
    factors = np.random.default_rng(0).lognormal(0, 0.3, assay.counts.shape)
    return assay._replace(samples=sheet), pd.DataFrame(factors, assay.counts.index, assay.counts.columns)


def test_curves_along_gc_and_length_find_more_at_the_same_error_rate():
    assay = biased(1, fold=1.6)
    (plain, _), (true, false) = hits(assay), hits(assay, with_facts(assay), **BOTH)
    assert true > 1.2 * plain and false < 0.08 * true


def test_a_trend_along_abundance_stops_and_both_ways_on_work():
    assay = peaks(1)
    with pytest.raises(DataError, match=r"--bias abundance.*--method ratio"):
        hits(assay)
    true, false = hits(assay, bias="abundance")
    assert true > 130 and false < 0.08 * true
    assert hits(assay, method="ratio")[1] > 300


def test_changed_genes_do_not_bend_the_curves():
    assay = biased(2, bias=0.05, share=0)
    rich = (assay.genes["gc"] > 0.52).to_numpy()
    risen = rich & (np.arange(len(rich)) % 3 == 0)
    assay.counts.iloc[risen, 4:] *= 3
    values = np.log2(api.normalize(with_facts(assay), assay.samples, **BOTH)[assay.counts.columns] + 0.5)
    changes = values.iloc[:, 4:].mean(axis=1) - values.iloc[:, :4].mean(axis=1)
    assert abs(changes[rich & ~risen].median()) < 0.04
    assert changes[risen].median() == pytest.approx(np.log2(3), abs=0.06)


@pytest.mark.parametrize("options", [{}, {"method": "tmm"}, {"control_genes": [f"g{n}" for n in range(99)]}])
def test_a_gene_without_a_value_keeps_the_plain_factor(small, options, caplog):
    assay, _ = small
    counts = with_facts(assay)
    counts.loc[["g1", "g2"], "gc"] = ["", "NA"]
    with caplog.at_level(logging.INFO):
        bent = api.normalize(counts, assay.samples, **BOTH, **options)[assay.counts.columns]
    plain = api.normalize(assay.counts, assay.samples, **options)
    assert "2 genes with reads lack a value" in caplog.text
    assert_allclose(bent.loc[["g1", "g2"]], plain.loc[["g1", "g2"]])
    assert not np.allclose(bent.loc["g3"], plain.loc["g3"], rtol=0.01)
    assert_allclose(np.log(bent / plain).median(), 0, atol=0.1)


@pytest.mark.parametrize(
    ("name", "cell", "error", "message"),
    [
        ("width", "1", UsageError, "Choose from .*'gc'.*--table"),
        ("gc", "high", DataError, "'g0' has 'high'"),
        ("gc", "", DataError, "0 genes with a value"),
        ("gc", "0.5", DataError, "the same value"),
    ],
)
def test_a_column_that_gives_no_curve_is_refused(small, name, cell, error, message, cli, tmp_path):
    assay, _ = small
    with pytest.raises(error, match=message):
        api.run(assay.counts, assay.samples, table=assay.genes.assign(gc=cell), bias=name)


def test_featurecounts_lengths_serve_through_a_pipe_and_stay_out_of_the_results(small, cli):
    assay, _ = small
    places = pd.DataFrame({"Chr": "I", "Start": 1, "End": 9, "Strand": "+", "Length": assay.genes["length"]})
    text = places.join(assay.counts).rename_axis("Geneid").to_csv(sep="\t")
    direct = cli("normalize", "--bias", "Length", input=text).stdout.splitlines()
    piped = cli("normalize", "--bias", "length", input=cli("filter", "--min-count", 1, input=text).stdout)
    assert piped.stdout.splitlines()[-300:] == direct[-300:] and direct[-301].endswith("bias:Length")
    assert "Length" not in cli("normalize", input=text).stdout


def test_run_says_what_bias_would_gain_only_where_it_is_strong(caplog):
    for strength, is_said in ((0, False), (0.15, True)):
        assay = biased(3, genes=500, bias=strength)
        with caplog.at_level(logging.INFO):
            api.run(assay.counts, assay.samples, table=assay.genes)
        assert ("--bias length --bias gc would take out" in caplog.text) == is_said


@pytest.mark.parametrize("extension", ["tsv", "parquet"])
@pytest.mark.parametrize("kind", ["bias", "normalization_factors"])
def test_factors_and_raw_counts_come_back_exactly(small, kind, extension, tmp_path):
    assay, factors = small
    options = BOTH if kind == "bias" else {kind: factors}
    fitted = api.dispersion(api.normalize(with_facts(assay), assay.samples, **options))
    api.write(fitted, tmp_path / f"fit.{extension}")
    table = read_counts(tmp_path / f"fit.{extension}")
    assert_array_equal(table.counts, assay.counts.to_numpy().T)
    assert_array_equal(table.factors, counts_from_frame(fitted).factors)
    assert_array_equal(counts_from_frame(fitted.iloc[[7, 3]]).factors, table.factors[:, [7, 3]])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "wald"},
        {"method": "exact"},
        {"method": "classic"},
        {"design": "~ condition + (1|donor)"},
        {"latent": True},
        {"by": "site"},
    ],
    ids=str,
)
def test_every_test_divides_by_given_factors(small, options):
    """Twenty genes get four times the reads in one group, and factors that say so."""
    assay, _ = small
    scale = np.ones(assay.counts.shape, dtype=int)
    scale[np.flatnonzero(~assay.changed)[:20], 6:] = 4
    factors = pd.DataFrame(scale, assay.counts.index, assay.counts.columns)
    table = api.normalize(assay.counts * scale, assay.samples, normalization_factors=factors.iloc[::-1, ::-1])
    results = api.test_pairwise(table, **options)
    scaled = results[results["gene"].isin(factors.index[scale[:, -1] > 1])]
    assert abs(scaled["log2FoldChange"].mean()) < 0.2 and scaled["pvalue"].median() > 0.1


@pytest.mark.parametrize("kind", ["bias", "normalization_factors"])
def test_a_subset_of_the_samples_gives_the_same_whenever_it_is_chosen(small, kind):
    assay, factors = small
    options = BOTH if kind == "bias" else {kind: factors}
    late = api.test_pairwise(api.normalize(with_facts(assay), assay.samples, **options), where={"site": "x"})
    early = api.test_pairwise(api.normalize(with_facts(assay), assay.samples, where={"site": "x"}, **options))
    assert_allclose(late["pvalue"], early["pvalue"])


@pytest.mark.parametrize("method", ["vst", "rlog"])
def test_factors_that_are_alike_for_all_genes_transform_as_size_factors(small, method):
    assay, factors = small
    sheet = assay.samples.assign(depth=factors.iloc[0].to_numpy())
    by_gene = api.normalize(assay.counts, sheet, normalization_factors=0 * factors + factors.iloc[0])
    by_sample = api.normalize(assay.counts, sheet, size_factors="depth")
    assert_allclose(api.transform(by_gene, method=method), api.transform(by_sample, method=method), rtol=1e-5)


def test_transform_divides_by_given_factors(small):
    assay, factors = small
    values = api.transform(api.normalize(assay.counts, normalization_factors=factors), method="log2")
    assert_allclose(values, np.log2(assay.counts / factors + 1))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (np.log, "exp"),
        (lambda factors: factors.iloc[1:], "lacks the genes 'g0'"),
        (lambda factors: factors.iloc[:, 1:], "lacks the samples 'control1'"),
        (lambda factors: factors.mask(factors > 2), "A factor is empty"),
        (lambda factors: factors.mask(factors > 2, 0), "is 0"),
        (lambda factors: pd.concat([factors, factors[:1]]), "Duplicate"),
    ],
)
def test_a_faulty_file_of_factors_is_refused(small, spoil, message, tmp_path):
    assay, factors = small
    spoil(factors).to_csv(tmp_path / "factors.csv")
    with pytest.raises(DataError, match=message):
        api.normalize(assay.counts, normalization_factors=tmp_path / "factors.csv")


def test_given_factors_take_no_rival(small):
    assay, factors = small
    with pytest.raises(UsageError, match="leave out --bias"):
        api.normalize(assay.counts, normalization_factors=factors, bias="abundance")
