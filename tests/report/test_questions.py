"""The page answers the question that the design asks."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner

from deseq_mc.cli.main import main
from deseq_mc.report import answers, wording
from deseq_mc.report.totals import layouts_of
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.simulate import simulate
from tests.report.reader import Reader

MINUTES = (0, 15, 60)


def deseq_mc(*words):
    result = CliRunner().invoke(main, [*map(str, words)])
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two strains over time. The first 60 genes rise in wt; in mut, 20 of those fall instead."""
    folder, random = tmp_path_factory.mktemp("crossed"), np.random.default_rng(2)
    cells = [(strain, minute) for strain in ("wt", "mut") for minute in MINUTES for _ in range(3)]
    sheet = pd.DataFrame(cells, columns=["strain", "minute"]).rename(index="s{}".format)
    logs = np.tile(random.normal(5.5, 1, 400), (len(sheet), 1))
    logs[sheet.minute == 60, :60] += 1.5
    logs[(sheet.minute == 60) & (sheet.strain == "mut"), :20] -= 3
    counts = random.negative_binomial(40, 40 / (40 + np.exp(logs)))
    pd.DataFrame(counts.T, columns=sheet.index).rename(index="g{}".format).to_csv(
        folder / "c.csv", index_label="gene"
    )
    sheet.to_csv(folder / "s.csv", index_label="sample")
    inputs = ["run", folder / "c.csv", "-s", folder / "s.csv"]
    deseq_mc(*inputs, "--design", "~ strain * minute", "--check", "--shuffles", 3, "-o", folder / "both")
    deseq_mc(*inputs, "--design", "~ minute", "--by", "strain", "-o", folder / "by")
    return folder


@pytest.fixture(scope="module")
def crossed(context, folder):
    reader = Reader(context, (folder / "both/report.html").as_uri())
    yield reader
    assert reader.take_errors() == []
    reader.close()


def hits_of(path, contrast):
    rows = pd.read_table(path, index_col="gene")
    return rows[(rows.contrast == contrast) & (rows.padj < 0.05)]


def test_crossed_factors(crossed, folder):
    reader, pairwise = crossed, folder / "both/pairwise.tsv"
    reader.open()
    differing = hits_of(folder / "both/multi.tsv", "strain:minute")
    assert reader.words("main section").startswith(
        f"Does the response to minute depend on strain? {len(differing)} genes respond to minute "
        "differently in mut than in wt."
    )
    assert reader.chart("course-0", "spec.title") == differing.pvalue.idxmin()
    assert reader.chart("course-0", "spec.lines.map(line => line.x)") == [list(MINUTES)] * 2
    assert set(reader.listed()) == set(differing.index)
    assert reader.chart("volcano", "spec.x.label") == "Largest difference of log2 changes"
    assert "highest mean" not in reader.words("main")

    # A number of the totals lists exactly its genes: here those higher at minute 0 than at 60, in mut.
    reader.click(".grid:has(caption:text('in mut')) tr:nth-child(2) td:last-child a")
    wt, mut = (hits_of(pairwise, f"60_vs_0_in_{strain}").log2FoldChange for strain in ("wt", "mut"))
    assert set(reader.listed()) == set(mut.index[mut < 0]) != set()
    reader.click(".grid:has(caption:text('mut against wt')) tr:last-child td:last-child a")
    assert set(reader.listed()) == set(hits_of(pairwise, "mut_vs_wt_in_60").query("log2FoldChange < 0").index)

    # Side by side, with the test of the difference.
    reader.chart("changes", "0")
    products = (wt * mut).dropna()
    counts = [(products > 0).sum(), (products < 0).sum(), len(wt) - len(products), len(mut) - len(products)]
    assert [int(row[1]) for row in reader.rows("#sharing tr")[1:]] == counts and min(counts[:2]) > 15
    assert "no evidence" in reader.words("#pair-test")
    reader.click("#sharing >> text=opposite")
    changes = {
        row["gene"]: [value for title, value in row.items() if "log2" in title]
        for row in reader.workbook("#gene-tools")[0]
    }
    assert changes == {
        gene: pytest.approx([wt[gene], mut[gene]], abs=0.001) for gene in products.index[products < 0]
    }
    reader.chart("upset", "0")
    assert sum(int(row[3] or 0) for row in reader.rows("#combinations tr")[1:]) >= counts[1]
    reader.click("#pair-test button")
    assert set(reader.listed()) == set(differing.index)


def test_the_commands_for_a_difference_test_it(crossed, folder, monkeypatch, tmp_path):
    reader = crossed
    changes = pd.read_table(folder / "both/pairwise.tsv", index_col=["contrast", "gene"]).log2FoldChange
    monkeypatch.chdir(folder / "both")
    for first, second in (
        ("60_vs_0_in_wt", "60_vs_0_in_mut"),
        ("mut_vs_wt_in_60", "mut_vs_wt_in_15"),
        ("15_vs_0_in_mut", "60_vs_15_in_mut"),
    ):
        reader.open(f"pair={first}&pair={second}")
        reader.chart("changes", "0")
        deseq_mc(*shlex.split(reader.words("#pair-test code").split(" | ")[0])[1:], "-o", tmp_path / "d.tsv")
        found = pd.read_table(tmp_path / "d.tsv").log2FoldChange[:60]
        assert found.tolist() == pytest.approx((changes[first] - changes[second])[:60].tolist(), abs=0.02)
    reader.open("pair=15_vs_0_in_wt&pair=60_vs_0_in_wt")
    reader.chart("changes", "0")
    assert reader.words("#pair-test button") == "minute 60 against 15, in wt"


def test_the_checks_follow_the_chosen_contrast(crossed, folder):
    reader = crossed
    reader.open("contrast=60_vs_0_in_wt")
    assert "With the labels shuffled" in reader.words("#trust")
    assert reader.chart("shuffles", "spec.lines[0].y[0]") == len(reader.listed())
    assert "A hit has an adjusted p-value below 0.05." in reader.saved_words("shuffles")
    assert reader.chart("omissions", "spec.x.ticks.map(([, text]) => text)") == [f"s{n}" for n in range(18)]
    assert all(part in reader.words("#methods-text") for part in ("3 shuffles", "comparisons of minute."))
    reader.check("#only-standing")
    checked = hits_of(folder / "both/check.tsv", "60_vs_0_in_wt")
    standing = set(checked.index[checked.padjLatent < 0.05])
    assert set(reader.listed()) == standing

    # The sentence holds at the report's limits, and leads back to them.
    reader.open("contrast=60_vs_0_in_wt&fold=8")
    assert f"At the report's own limits: {len(standing)} of {len(checked)} hits" in reader.words("#genes")
    reader.click("#genes a:visible:text('List the hits that stand')")
    assert set(reader.listed()) == standing and "own limits" not in reader.words("main")

    # A contrast without hits says what it could have found.
    reader.open("contrast=15_vs_0_in_wt")
    assert all(
        part in reader.words("#genes") for part in ("could have found a", "deseq-mc power fit.parquet")
    )


def test_the_summary_of_levels_compares_them_and_the_pages_link_to_each_other(read, folder, tmp_path):
    reader = read((folder / "by/report.html").as_uri() + "#contrast=minute+60+against+0")
    wt, mut = (
        hits_of(folder / f"by/{level}/pairwise.tsv", "60_vs_0").log2FoldChange for level in ("wt", "mut")
    )
    assert int(reader.rows("#sharing tr")[2][1]) == ((wt * mut) < 0).sum() > 15
    options = shlex.split(reader.words("#test-options"))
    deseq_mc("run", folder / "c.csv", "-s", folder / "s.csv", *options, "--reference", 0, "-o", tmp_path)
    assert len(hits_of(tmp_path / "multi.tsv", "strain:minute")) >= 20
    reader.set_viewport_size({"width": 360, "height": 700})
    reader.wait_for_function("document.documentElement.scrollWidth === 360")

    reader.click(".grid:has(caption:text-is('minute 60 against 0')) tr:last-child td:last-child a")
    reader.wait_until_at("mut/report.html")
    assert set(reader.listed()) == set(mut.index[mut < 0])
    reader.click("#levels >> text=wt")
    reader.wait_until_at("wt/report.html")
    assert reader.text_content("#contrast-title") == "minute 60 against 0"
    assert reader.evaluate("document.querySelector('#levels a').href") == (folder / "by/report.html").as_uri()


def test_the_page_opens_on_a_contrast_that_has_hits(overview):
    table = simulate(SimulateOptions(genes=200, changed=0, seed=1)).table
    table.counts[6:, :10] = 20 * table.counts[6:, :10] + 200
    numbers = overview(table)
    assert not numbers.contrasts[1].hits.any()
    assert wording.title(numbers.contrasts[answers.opening_place(numbers, None)]) == "C against A"


@pytest.mark.parametrize(
    ("small", "words"), [(100, "So few"), (320, "no clear peak"), (420, "So slight"), (900, "That peak")]
)
def test_the_histogram_is_read_by_its_first_bar(time_course, small, words):
    contrast = time_course[1].contrasts[1]
    pvalues = np.append(np.full(small, 0.04), np.linspace(0.06, 1, 6000 - small))
    results = contrast.results.take(np.zeros(6000, dtype=int)).with_column("pvalue", pa.array(pvalues))
    results = results.with_column("padj", pa.array(np.ones(6000)))
    said = answers.why_no_hits(replace(contrast, results=results))[1]
    assert (
        f"{small} had a raw p-value below 0.05, where chance alone gives about 300" in said and words in said
    )


def test_levels_against_one_reference_are_one_table(overview):
    numbers = overview(simulate(SimulateOptions(genes=100, conditions=8, replicates=2)).table, reference="C")
    (layout,) = layouts_of(numbers.contrasts)
    assert layout.caption == "Each condition against C" and [label for label, _ in layout.rows] == list(
        "ABDEFGH"
    )


def test_changes_that_ambient_rna_explains_are_counted_apart(read, testdata, tmp_path):
    inputs = testdata / "assays/cells.tsv.gz", "-s", testdata / "assays/cell-samples.tsv"
    deseq_mc("run", *inputs, "--by", "cell_type", "-o", tmp_path)
    rows = pd.read_table(tmp_path / "pairwise.tsv").query("padj < 0.05")
    is_ambient = rows.status.str.startswith("ambient:")
    level = rows.cell_type[is_ambient].mode()[0]
    reader, is_own = read(tmp_path / level / "report.html"), rows.cell_type == level
    assert set(reader.listed()) == set(rows.gene[is_own & ~is_ambient])
    assert f"{(is_own & is_ambient).sum()} genes are counted apart" in reader.words("#totals")
    reader.click("#ambient-note button")
    assert (
        set(reader.listed()) == set(rows.gene[is_own & is_ambient])
        and "ambient RNA from" in reader.rows()[0][-1]
    )
