import re
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deseq_mc.io.outputs import excel as spreadsheet
from deseq_mc.io.outputs.lists import file_stems
from deseq_mc.io.write import write_table
from deseq_mc.steps.normalize import normalize
from deseq_mc.steps.options.fitting import NormalizeOptions
from deseq_mc.steps.options.plot import KINDS
from deseq_mc.steps.options.run import RunOptions
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.run import analyze
from deseq_mc.steps.simulate import simulate

ODD_IDS = ["=1+1", "1-Mar", "007", "{=A1}", "http://example.org", "NA"]
ONE = "pairwise.tsv --contrast C_vs_A"
PLOTS = {
    "ma": (f"{ONE} --gene 007", ["007", "higher in C", "Mean of normalised counts"]),
    "volcano": ("pairwise.tsv multi.tsv --top 1", ["B against A", "C against B", "Any effect of condition"]),
    "pvalues": (ONE, ["p-value", "Genes"]),
    "filtering": (ONE, ["threshold"]),
    "overlap": ("pairwise.tsv --direction up", ["Shared hits that go up", "C against B"]),
    "changes": (f"{ONE} --contrast B_vs_A", ["log2: C against A", "log2: B against A", "both, opposite"]),
    "sets": ("sets.tsv --contrast C_vs_A", ["C_vs_A", "rising in C (12 genes)", "up"]),
    "dispersion": ("fit.tsv", ["trend", "final", "moderated and exact"]),
    "mean-variance": ("fit.tsv", ["Poisson"]),
    "bias": ("bias.tsv", ["Bias along abundance"]),
    "distribution": ("fit.tsv --sample B2", ["Counts of B2"]),
    "depths": ("fit.tsv", ["Size factor", "C3"]),
    "pca": ("fit.tsv --top 50 --components 1 3", ["50 most variable", "PC3", "A1"]),
    "distances": ("fit.tsv", ["A1", "C3"]),
    "heatmap": ("fit.tsv --gene 007 --gene 1-Mar", ["007", "1-Mar"]),
    "patterns": ("multi.tsv fit.tsv", ["High in C", "Low in C"]),
    "counts": (f"fit.tsv {ONE} --top 2 --largest-change", ["Normalised count"]),
    "power": ("power.tsv", ["1.5-fold", "Replicates a group", "2 times the pilot's depth"]),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, gene_sets):
    table = simulate(SimulateOptions(genes=300, fold_change=6, near_zero=0.4)).table
    ids = [*ODD_IDS, *table.genes["gene"].to_pylist()[len(ODD_IDS) :]]
    symbols = ["NA" if number % 7 == 6 else f"S{number // 2}" for number in range(300)]
    table.counts[:, : len(ODD_IDS)] += 20
    analysis = analyze(replace(table, genes=pa.table({"gene": ids, "name_of_pair": symbols})), RunOptions())
    folder = tmp_path_factory.mktemp("tables")
    for name, made in {
        "fit": analysis.fitted,
        "bias": normalize(table, NormalizeOptions(bias=["abundance"])),
        "multi": analysis.multi,
        "pairwise": analysis.pairwise,
        "sets": gene_sets(analysis),
    }.items():
        write_table(made, folder / f"{name}.tsv")
    rows = ["replicates fold_change depth power low high", "3 1.5 2 0.2 0.1 0.3", "6 1.5 2 0.6 0.5 0.7", ""]
    (folder / "power.tsv").write_text("\n".join(rows).replace(" ", "\t"))
    return folder


@pytest.fixture
def run(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    return lambda line, *more: cli(*line.split(), *more)


@pytest.fixture
def c_vs_a(folder):
    numbers = dict.fromkeys(["log2FoldChange", "lfcSE", "stat", "pvalue", "padj"], "NA")
    frame = pd.read_table(
        folder / "pairwise.tsv", keep_default_na=False, na_values=numbers, dtype={"gene": str}
    )
    return frame[frame.contrast == "C_vs_A"].set_index("gene")


def words_in(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_drawn_with_its_labels(run, kind):
    arguments, expected = PLOTS[kind]
    drawn = words_in(run(f"plot {kind} {arguments} --format svg").stdout_bytes)
    assert [words for words in expected if words not in drawn] == []


def test_the_volcano_names_the_best_genes_of_both_sides_and_counts_the_hits(run, c_vs_a):
    drawn = words_in(run(f"plot volcano {ONE} --top 4 --alpha 0.001 --format svg").stdout_bytes)
    sides = [c_vs_a[c_vs_a.log2FoldChange * sign > 0] for sign in (1, -1)]
    best = {gene for side in sides for gene in side.pvalue.nsmallest(2).index}
    assert set(re.findall(r"gene\d+", drawn)) == best
    assert f"{len(c_vs_a.query('padj < 0.001 and log2FoldChange < 0'))} lower in C" in drawn


def test_a_heat_map_names_patterns_only_among_hits(run):
    drawn = [
        words_in(run(f"plot heatmap fit.tsv {ONE} --padj {p} --format svg").stdout_bytes)
        for p in (0.05, 1e-200)
    ]
    assert [bool(re.search("High in|Low in", words)) for words in drawn] == [True, False]


@pytest.mark.parametrize(("extension", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_a_figure_has_the_same_bytes_each_time(run, tmp_path, monkeypatch, extension, start):
    run(f"plot ma {ONE} -o", tmp_path / f"first.{extension}")
    monkeypatch.setitem(matplotlib.rcParams, "axes.facecolor", "red")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    again = run(f"plot ma {ONE} --format {extension}").stdout_bytes
    assert again.startswith(start) and again == (tmp_path / f"first.{extension}").read_bytes()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("plot pca fit.tsv --contrast B_vs_A", 2, "--contrast does not apply to plot pca"),
        ("plot pca fit.tsv --color-by day", 1, "no column 'day'"),
        ("plot pca pairwise.tsv", 1, "needs a count table"),
        ("plot ma fit.tsv", 1, "needs test results"),
        ("plot ma pairwise.tsv --contrast A_vs_B", 1, "'B_vs_A', 'C_vs_A'"),
        ("plot ma pairwise.tsv --gene nope", 1, "'nope'"),
        ("plot ma pairwise.tsv --conditions a,b", 2, "apply to a count table"),
        (f"plot overlap {ONE}", 1, "two contrasts or more"),
        ("plot overlap pairwise.tsv multi.tsv --direction up", 2, "no --direction"),
        ("plot bias fit.tsv", 1, "normalize --bias"),
        ("plot changes pairwise.tsv", 2, "exactly two contrasts"),
        ("plot sets pairwise.tsv", 1, "table of `enrich`"),
        ("plot volcano sets.tsv", 1, "plot sets"),
        ("report fit.tsv multi.tsv sets.tsv", 1, "same contrasts"),
        ("plot counts fit.tsv", 2, "needs genes"),
        ("plot counts fit.tsv --gene 007 --top 0", 2, "--top does not apply"),
        ("plot heatmap fit.tsv --alpha 0.1", 2, "without results"),
        ("plot pvalues multi.tsv -o out.jpg", 2, "formats are"),
        ("plot pvalues multi.tsv --format svg -o multi.tsv", 2, "is an input"),
        ("report pairwise.tsv", 2, "needs the count table"),
        ("export multi.tsv --as rnk -o out", 1, "needs a direction"),
        ("export pairwise.tsv --as rnk -o out.rnk", 2, "--contrast"),
        (f"export {ONE} --as rnk --padj 0.1", 2, "does not apply to --as rnk"),
        (f"export {ONE} --as rnk --rank-by shrunk", 2, "--shrink"),
        ("export multi.tsv --as genes --list up", 2, "no direction"),
        ("export multi.tsv --as xlsx -o multi.tsv", 2, "is an input"),
    ],
)
def test_refusals_write_nothing(run, folder, line, status, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (status, "") and message in result.stderr
    assert not list(folder.glob("out*"))


def ranking(result):
    pairs = [line.split("\t") for line in result.stdout.splitlines()]
    return pd.Series([float(score) for _, score in pairs], [gene for gene, _ in pairs])


def test_a_ranking_holds_every_tested_gene_by_its_wald_statistic(run, c_vs_a):
    ranked = ranking(run(f"export {ONE} --as rnk"))
    assert ranked.is_monotonic_decreasing and np.isfinite(ranked).all()
    tested = c_vs_a[c_vs_a.pvalue < 1]
    assert ranked.to_dict() == pytest.approx(tested.stat.to_dict())
    by_pvalue = ranking(run(f"export {ONE} --as rnk --rank-by pvalue"))
    assert by_pvalue.to_dict() == pytest.approx((-np.log10(tested.pvalue) * np.sign(tested.stat)).to_dict())


def test_the_most_abundant_gene_stands_for_a_shared_symbol(run, c_vs_a):
    ranked = ranking(run(f"export {ONE} --as rnk --id-column name_of_pair"))
    named = c_vs_a.query("pvalue < 1 and name_of_pair != 'NA'").sort_values(
        "baseMean", ascending=False, kind="stable"
    )
    assert ranked.index.is_unique
    assert ranked.to_dict() == pytest.approx(named.groupby("name_of_pair").stat.first().to_dict())


def test_gene_lists_come_with_their_background(run, c_vs_a, tmp_path):
    run("export pairwise.tsv multi.tsv --as genes --lfc 2.5 -o", tmp_path / "lists")
    lists = {path.stem: set(path.read_text().splitlines()) for path in (tmp_path / "lists").iterdir()}
    assert len(lists) == 3 * 4 + 2
    assert lists["C_vs_A.up"] == set(c_vs_a.query("padj < 0.05 and log2FoldChange >= 2.5").index) != set()
    assert lists["C_vs_A.hits"] == lists["C_vs_A.up"] | lists["C_vs_A.down"]
    assert lists["C_vs_A.background"] == set(c_vs_a.padj.dropna().index)


def test_hits_alone_give_no_ranking_and_no_background(run, tmp_path):
    run("filter pairwise.tsv -o", tmp_path / "hits.tsv")
    for kind in ("rnk", "genes"):
        result = run(f"export --as {kind}", tmp_path / "hits.tsv", "-o", tmp_path / "lists")
        assert result.exit_code == 1 and "every tested gene" in result.stderr


def test_a_workbook_has_a_sheet_per_contrast_and_keeps_text(run, c_vs_a, tmp_path):
    path = tmp_path / "all.xlsx"
    run("export multi.tsv pairwise.tsv fit.tsv --as xlsx -o", path)
    book = pd.read_excel(path, None, engine="calamine", dtype=object, na_filter=False)
    assert list(book) == ["condition", "B_vs_A", "C_vs_A", "C_vs_B", "normalised counts"]
    sheet = book["C_vs_A"].set_index("gene")
    assert sorted(sheet.index) == sorted(c_vs_a.index) and sheet.index[0] == c_vs_a.pvalue.idxmin()
    assert sheet.padj.to_dict() == pytest.approx(c_vs_a.padj.astype(object).fillna("NA").to_dict())
    assert "Inf" in set(book["condition"].maxLog2FoldChange)
    assert b"<f" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    assert run("export multi.tsv pairwise.tsv fit.tsv --as xlsx").stdout_bytes == path.read_bytes()


def test_a_table_too_long_for_a_sheet_is_refused(run, monkeypatch):
    monkeypatch.setattr(spreadsheet, "MOST_ROWS", 299)
    assert "300 rows" in run("export multi.tsv --as xlsx").stderr


NAMES = st.lists(
    st.text() | st.text("aA'/[", max_size=40) | st.sampled_from(["History", "x" * 50, ".."]), max_size=8
)


@given(NAMES)
def test_sheet_names_are_valid_and_distinct(names):
    sheets = spreadsheet.sheet_names(names)
    assert len({sheet.casefold() for sheet in sheets} - {"history"}) == len(names)
    assert all(
        0 < len(sheet.encode("utf-16-le")) <= 62 and not set(sheet) & set("[]:*?/\\'") for sheet in sheets
    )


@given(NAMES)
def test_file_names_stay_in_their_folder_and_are_distinct(names):
    stems = file_stems(names)
    assert len({stem.casefold() for stem in stems}) == len(names)
    assert all(re.fullmatch(r"[\w+][\w.+-]*", stem) and len(stem.encode()) < 200 for stem in stems)
