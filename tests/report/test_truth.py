"""The page never says what is false, and what is saved from it is true by itself."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from deseq_mc.report import chart_data
from deseq_mc.report.page import page
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.simulate import simulate
from tests.report.reader import Reader


def test_a_hidden_direction_is_left_out_and_not_counted_as_none(reader, last):
    reader.select_option("#direction", label="up")
    rising = len(last.query("padj < 0.05 / 3 and log2FoldChange > 0"))
    totals, saved = reader.words("#totals"), reader.saved_words("volcano")
    assert f"{rising} genes are higher at minute 120 than at minute 0" in totals and "lower" not in totals
    assert f"{rising} higher at minute 120" in saved and "lower" not in saved and "a change upwards" in saved


@pytest.mark.parametrize(
    ("box", "typed", "query", "said"),
    [
        (
            "lfc",
            "0.585",
            "padj < 0.05 / 3 and abs(log2FoldChange) >= 0.585",
            "log2 fold change of at least 0.585",
        ),
        ("padj", "0.0125", "padj < 0.0125", "below 0.0125"),
        ("padj", "10^-5", "padj < 1e-5", "below 0.00001"),
        (
            "fold",
            "1,75",
            "padj < 0.05 / 3 and 2 ** abs(log2FoldChange) >= 1.75",
            "fold change of at least 1.75",
        ),
    ],
)
def test_a_typed_limit_is_applied_as_typed(reader, last, box, typed, query, said):
    reader.fill(f"#{box}", typed)
    reader.press(f"#{box}", "Tab")
    assert set(reader.listed()) == set(last.query(query).index) != set()
    assert said in reader.words("#totals") and reader.input_value(f"#{box}") == typed


@pytest.mark.parametrize(
    ("box", "typed"), [("padj", "0.0123"), ("padj", "1 in 9"), ("fold", "1,500"), ("lfc", "1.234")]
)
def test_a_limit_that_cannot_be_applied_is_refused_and_changes_nothing(reader, box, typed):
    before = reader.listed()
    reader.locator(f"#{box}").select_text()
    reader.keyboard.type(typed)
    reader.keyboard.press("Tab")
    assert typed in reader.words("#limit-note") and reader.input_value(f"#{box}") == typed
    assert reader.listed() == before


def test_limits_that_no_gene_passes_are_blamed_and_list_nothing(reader, last):
    reader.fill("#fold", "900")
    assert f"No gene passes these limits, but {(last.padj < 0.05).sum()} have" in reader.words("#why-none")
    assert reader.is_checked("#only-hits") and reader.listed() == [] and reader.is_disabled("text=Copy ids")
    reader.click("text=Keep only that limit")
    assert set(reader.listed()) == set(last.index[last.padj < 0.05])


def test_every_gene_has_a_result_that_is_not_cut(reader, last):
    reader.fill("#fold", "4")
    small = last.query("padj < 0.01 and abs(log2FoldChange) < 1.9").index[0]
    reader.fill("#search", f"{small} {last.baseMean.idxmin()} {last.padj.idxmax()}")
    assert [row[-1].split(";")[0] for row in reader.rows()] == [
        "no hit: change below the limit",
        "no hit",
        "no hit",
    ]
    assert reader.evaluate("all('#gene-table td:last-child').every(td => td.scrollWidth <= td.clientWidth)")


def test_a_set_hands_over_its_own_genes_where_a_symbol_has_several(time_course):
    table, sets = time_course[1].table, time_course[1].sets[-1].results
    table = replace(table, genes=table.genes.set_column(1, "SYMBOL", pa.array(["twin"] * 2 + ["NA"] * 598)))
    ids = table.genes["gene"].to_pylist()
    by_id = pa.table({"set": ["s"], "genes": [f"twin;{ids[7]}"], "gene_ids": [f"{ids[1]};{ids[7]}"]})
    found = [chart_data._carriers(table, replace(sets, table=each)) for each in (by_id, by_id.select([0, 1]))]
    assert [[part.tolist() for part in each] for each in found] == [[[1, 7], [2], [2]], [[7], [1], [2]]]


def test_no_hits_are_explained_and_have_no_patterns(read, overview):
    numbers = overview(simulate(SimulateOptions(genes=400, conditions=2, changed=0, seed=1)).table)
    rows = numbers.contrasts[1].results.table.to_pandas().dropna(subset="padj")
    reader = read(page(numbers).decode())
    said = reader.words("#no-hits")
    assert f"The smallest adjusted p-value is {rows.padj.min():.2g}." in said
    assert f"Of {len(rows)} genes, {(rows.pvalue < 0.05).sum()} had a raw p-value below 0.05" in said
    assert "no clear peak" in said and "-fold change" in said and "deseq-mc power fit.parquet" in said
    assert reader.chart("pvalues", "spec.lines[0].y[0]") <= len(rows) / 20  # as the words say
    reader.click("text=List all genes")
    reader.evaluate("figures['heat-map'].draw()")
    assert len(reader.listed()) == 400 and not reader.is_visible("#heat-map")
    reader.fill("#search", " ".join(rows.gene[:30]))
    reader.chart("heat-map", "0")
    assert [row[1] for row in reader.rows("#patterns tr")[1:]] == ["No hits, so given no pattern"]


def test_a_workbook_says_what_it_holds_and_has_both_changes(reader, last):
    reader.open("contrast=120_vs_0&fold=4&direction=down")
    rows, about = reader.workbook("#gene-tools")
    expected = last.query("padj < 0.05 / 3 and log2FoldChange <= -2")
    assert {row["gene"]: (row["log2 fold change"], row["Shrunken log2 fold change"]) for row in rows} == {
        gene: (round(row.log2FoldChange, 2), round(row.log2FoldChangeShrunk, 2))
        for gene, row in expected.iterrows()
    }
    assert "at least 4 downwards" in about["Hits"] and "plain fold change" in about["Hits"]
    assert about["Listed"].startswith(f"{len(expected)} hits, lower at minute 120 than at minute 0")
    assert re.fullmatch(r"genes_120_vs_0_padj_0\.01\d+_fold_4_down_hits\.xlsx", reader.saved_name)


def test_different_lists_get_different_names(reader):
    lists = ["", "show=all", "find=Sym7", "find=Sym8", "status=ok", "padj=0.001", "lfc=0.585"]
    lists += [f"find=Sym10+Sym11+Sym12+Sym13+Sym{last}" for last in (14, 15)]
    lists += [f"box=volcano+plain+1+4+{low}+9&of=120_vs_0" for low in (2, 3)]
    names = set()
    for fields in lists:
        reader.open(f"contrast=120_vs_0&{fields}")
        names.add(reader.evaluate("fileName(describeGenes().name, 'xlsx')"))
    assert len(names) == len(lists)


def test_saved_figures_explain_their_marks_and_limits(reader):
    reader.fill("#fold", "2")
    saved = reader.saved_words("volcano")
    assert f"chosen: {reader.shown_gene()}" in saved and "a fold change of at least 2" in saved
    assert "volcano" in reader.saved_name and "fold_2" in reader.saved_name
    lines = reader.chart("volcano", "spec.lines")
    assert [line["x"] for line in lines[:2]] == [[-1, -1], [1, 1]] and len(lines) == 3
    saved, patterns = reader.saved_words("heat-map"), reader.rows("#patterns tr")[1:]
    assert all(f"{number}: {words} ({size})" in saved for number, words, size in patterns)
    assert sum(int(size) for *_, size in patterns) == len(reader.listed())


def test_a_genes_pairs_are_named_in_its_figure_and_its_download(reader, time_course):
    reader.fill("#search", "Sym9")
    saved = reader.saved_words("gene-chart")
    assert all(f"D{donor}" in saved for donor in range(4))
    rows = reader.workbook("#count-tools")[0]
    assert [row["donor"] for row in rows] == list(time_course[1].table.experiment.sheet.values("donor"))


@pytest.fixture(scope="module")
def crowded(context, overview, tmp_path_factory):
    """The numbers and reader of a report with many hits, bias curves, and more columns than fit."""
    table = simulate(SimulateOptions(genes=1800, conditions=2, changed=0.5, fold_change=8)).table
    table.counts[0] = np.round(table.counts[0] ** 0.9)
    genes = table.genes
    for name in ("biotype", "chromosome", "strand", "length", "description"):
        genes = genes.append_column(name, pa.array([f"some {name}"] * 1800))
    numbers = overview(replace(table, genes=genes), bias=["abundance"], multi_method="moderated")
    path = tmp_path_factory.mktemp("crowded") / "report.html"
    path.write_bytes(page(numbers))
    reader = Reader(context, path.as_uri())
    yield numbers, reader
    assert reader.take_errors() == []
    reader.close()


def test_a_heat_map_says_how_many_of_its_genes_it_draws(crowded):
    numbers, reader = crowded
    reader.open()
    hits = np.count_nonzero(numbers.contrasts[1].hits)
    assert hits > 600 and f"600 of {hits} hits" in reader.saved_words("heat-map")


def test_annotations_give_way_to_the_result_and_stay_in_the_panel_and_the_workbook(crowded):
    reader = crowded[1]
    reader.open("fold=100&find=gene0001")
    assert reader.evaluate("byId('gene-table').offsetWidth <= byId('gene-table').parentNode.clientWidth")
    titles = reader.rows("#gene-table thead tr")[0]
    assert titles[1] == "biotype" and titles[-1] == "Result" and "description" not in titles
    assert "description: some description" in reader.words("#gene-remarks")
    assert reader.workbook("#gene-tools")[0][0]["description"] == "some description"


def test_bias_curves_are_shown_and_divide_the_counts(crowded):
    table, reader = crowded[0].table, crowded[1]
    assert reader.chart("bias-0", "spec.lines.map(line => line.name)") == list(table.samples)
    gene = int(table.counts[0].argmax())
    reader.fill("#search", table.genes["gene"][gene].as_py())
    shown = [float(row[2].replace(",", "")) for row in reader.rows("#gene-counts tr")[1:]]
    assert shown == pytest.approx(table.normalized()[:, gene].tolist(), rel=0.001)
