"""The page, used in headless Chromium as a reader would. Any error in its console fails the test."""

import subprocess

import numpy as np
import pytest
from matplotlib.image import imread

from deseq_mc.steps.filter import filter_results
from deseq_mc.steps.options.results import ResultFilterOptions
from deseq_mc.steps.present.overlap import overlap_of
from tests.report.reader import WINDOW, program


def test_limits_select_what_filter_does(reader, time_course):
    numbers = time_course[1]
    assert set(reader.listed()) == set(
        numbers.contrasts[3].results.table.filter(numbers.contrasts[3].hits)["gene"].to_pylist()
    )
    for place, padj, (box, size), direction in [
        (1, 0.125, ("fold", 1.5), "up"),
        (2, 0.000255, ("lfc", 0.585), "down"),
        (3, 0.99, ("fold", 1.07), "both"),
        (0, 1e-8, ("fold", 8), "both"),
    ]:
        reader.select_option("#contrast", index=place)
        reader.fill("#padj", str(padj))
        reader.fill(f"#{box}", str(size))
        reader.select_option("#direction", label=direction)
        limits = {
            "padj": padj,
            box.replace("fold", "fold_change"): size,
            "direction": {"both": None}.get(direction, direction),
        }
        kept = filter_results(numbers.contrasts[place].results, ResultFilterOptions(**limits, sort=True))
        genes = kept.column("gene").to_pylist()
        assert (
            len(genes) > 5 and sorted(reader.listed()) == sorted(genes) and reader.listed()[:5] == genes[:5]
        )
        totals = reader.locator(f"#totals [data-count^='{place} ']:visible").all_text_contents()
        assert sum(map(int, totals)) == len(genes)
        assert reader.chart(
            "volcano", "spec.clouds.slice(1, -2).flatMap(cloud => cloud.items).length"
        ) == len(genes)
    assert "below 1e-8 and a fold change of at least 8" in reader.text_content("#methods-text")


def test_table_plots_and_panel_show_one_gene_and_one_kind_of_change(reader, last):
    assert reader.text_content("#contrast-title") == "minute 120 against 0"
    for gene, _, mean, *changes, pvalue, padj, _ in reader.rows():
        row = last.loc[gene]
        assert list(map(float, changes)) == [
            round(row[name], 2) for name in ("log2FoldChange", "lfcLow", "lfcHigh")
        ]
        assert [float(pvalue), float(padj)] == [float(f"{row[name]:.1e}") for name in ("pvalue", "padj")]
        assert float(mean.replace(",", "")) == pytest.approx(row.baseMean, rel=0.005)
    reader.select_option("#kind", "shrunk")
    gene = last.loc[last.query("padj < 0.01").log2FoldChangeShrunk.idxmin()]
    point = reader.pixel("volcano", gene.log2FoldChangeShrunk, -np.log10(gene.pvalue))
    reader.mouse.move(*point)
    change = f"{gene.log2FoldChangeShrunk:.2f}"
    assert reader.text_content("#tip").startswith(
        f"{gene.SYMBOL} ({gene.name})\nShrunken log2 fold change {change}"
    )
    reader.mouse.click(*point)
    assert reader.shown_gene() == gene.SYMBOL == reader.chart("ma", "spec.labels[0].text")
    assert (
        reader.rows("#gene-table tbody .chosen")[0][4] == change == reader.rows("#gene-results .chosen")[0][1]
    )


def test_both_sides_get_labels_tied_to_their_points(reader, last):
    texts = reader.chart("volcano", "chart.glyphs.text.data_source.data.text")
    leaders = reader.chart("volcano", "chart.glyphs.over.data_source.data.xs")[-len(texts) :]
    changes = last.set_index("SYMBOL").log2FoldChange[texts]
    assert min((changes > 0).sum(), (changes < 0).sum()) >= 4
    assert [start for start, _ in leaders] == pytest.approx(changes.tolist(), abs=0.005)


def test_dragging_selects_or_zooms(reader, last):
    reader.drag("volcano", (0.5, 3), (4, 9))
    evidence = -np.log10(last.pvalue)
    inner, outer = (
        last.index[last.log2FoldChange.between(0.5 - d, 4 + d) & evidence.between(3 - 2 * d, 9 + 2 * d)]
        for d in (-0.06, 0.06)
    )
    assert len(inner) > 3 and set(inner) <= set(reader.listed()) <= set(outer)
    reader.select_option("#drag", "zoom")
    reader.drag("volcano", (1, 3), (4, 9))
    assert reader.chart("volcano", "[chart.plot.x_range.start, chart.plot.x_range.end]") == pytest.approx(
        [1, 4], abs=0.1
    )
    reader.click("#volcano >> text=Reset zoom")
    assert reader.chart("volcano", "chart.plot.x_range.start") < -3


def test_pasted_genes_are_found_or_named(reader, last):
    reader.fill("#search", "sept2\nENSG00000000010\tENSG00000000011.77, Nope1; '007'\nNA")
    assert sorted(reader.listed()) == list(last.index[[0, 3, 10, 11]])
    assert (
        reader.text_content("#not-found").startswith("Not found as a symbol or id (2): Nope1, NA.")
        and reader.shown_gene() == "SEPT2"
    )
    reader.fill("#search", "TP53")
    assert [row[1] for row in reader.rows()] == ["TP53I3"] and reader.shown_gene() is None
    reader.fill("#search", "no such gene")
    assert reader.rows("#gene-table tr")[1:] == [] and reader.shown_gene() is None
    assert reader.chart("volcano", "spec.labels") == []


def test_the_keyboard_moves_on_and_copies(reader):
    rows = reader.rows()
    reader.focus("#gene-table tbody tr")
    for key in ("Tab", "Enter", "ArrowDown", "Control+c"):
        reader.keyboard.press(key)
    assert reader.shown_gene() == rows[2][1] and reader.clipboard().split("\t")[:2] == rows[2][:2]
    reader.focus("#gene-table th:nth-child(3) button")
    reader.keyboard.press("Enter")
    means = [float(row[2].replace(",", "")) for row in reader.rows()]
    assert means == sorted(means, reverse=True) and reader.rows() != rows


def test_lists_leave_the_page_as_text(reader, last):
    names = ["SEPT2", "=1+1", "1-Mar", "007"]
    reader.fill("#search", " ".join(names))
    reader.click("text=Copy symbols")
    assert sorted(reader.clipboard().split("\n")) == sorted(names)
    assert reader.clipboard("text/html").count("mso-number-format") == 4
    changes = {row["SYMBOL"]: row["log2 fold change"] for row in reader.workbook("#gene-tools")[0]}
    assert changes == dict(zip(names, last.log2FoldChange[:4].round(2), strict=True))


def test_a_figure_is_saved_as_png_and_svg(reader):
    words = reader.saved_words("volcano")
    assert all(
        part in words for part in ("minute 120 against 0", "higher at minute 120", reader.shown_gene())
    )
    with open(reader.download("#heat-map >> text=PNG"), "rb") as file:
        pixels = imread(file)
    assert pixels.shape[1] > 2000 and np.mean(pixels[..., 2] - pixels[..., 0] > 0.2) > 0.1


def test_shared_hits_are_those_of_plot_overlap(reader, time_course):
    expected = overlap_of(time_course[1].contrasts[1:])
    assert reader.chart("upset", "spec.texts.map(each => Number(each.text))") == expected.sizes.tolist()
    reader.mouse.click(*reader.pixel("upset", 0, -14))
    assert len(reader.listed()) == expected.sizes[0]


def test_a_time_course_has_lines_and_joins_each_donor(reader, time_course):
    table = time_course[1].table
    reader.fill("#search", "Sym9")
    logs = np.log10(table.normalized()[:, 9] + 0.5).reshape(4, 4)
    lines = reader.chart("gene-chart", "spec.lines")
    assert [line["x"] for line in lines] == [[0, 15, 30, 120]] * 5
    assert np.array([line["y"] for line in lines]) == pytest.approx(np.vstack([logs, logs.mean(axis=0)]))
    assert [float(row[1].replace(",", "")) for row in reader.rows("#gene-counts tr")[1:]] == table.counts[
        :, 9
    ].tolist()


def test_samples_are_named_and_coloured_by_any_column(reader, time_course):
    reader.select_option("#color-by", label="bench")
    assert reader.chart("pca-0", "spec.clouds[0].items") == [0, 2, 5, 7, 8, 9, 14, 15]
    reader.mouse.move(*reader.pixel("pca-0", *time_course[1].projections[0].scores[7, :2]))
    assert reader.text_content("#tip").startswith("d1_t120\ndonor: D1")
    assert reader.chart("depths", "spec.legend.at(-1).label") == "no_feature"


def test_a_set_leads_to_its_genes_in_the_volcano(reader, time_course):
    best = time_course[1].sets[-1].results.table.to_pandas().nsmallest(1, "pvalue").iloc[0]
    assert reader.rows("#set-table tbody tr")[0][0] == best["set"] == "<u>rising in 120"
    reader.click("#set-table tbody tr")
    assert set(reader.chart("volcano", "spec.clouds.at(-2).items.map(geneName)")) == set(
        best.genes.split(";")
    )


def test_printing_at_once_gives_the_new_figures_and_keeps_columns_and_folded_sections(
    reader, time_course, tmp_path
):
    def printed():
        reader.pdf(path=tmp_path / "page.pdf", format="A4")
        command = [program("pdftoppm"), "-r", "30", "-gray", tmp_path / "page.pdf"]
        return np.frombuffer(subprocess.check_output(command), np.uint8).astype(int)

    reader.settle()
    reader.evaluate("update({ contrast: data.contrasts[2], lfc: 0.5 })")
    at_once = printed()
    reader.settle()
    assert np.abs(at_once - printed()).max() < 20
    text = subprocess.check_output(
        [program("pdftotext"), "-layout", tmp_path / "page.pdf", "-"], encoding="utf-8"
    )
    lines = [line.split() for line in text.splitlines() if line.strip()]
    table = time_course[1].table
    for sample, counts in zip(table.samples, table.counts, strict=True):
        own = [line for line in lines if line[0] == sample and len(line) > 4 and line[1][0].isdigit()]
        assert len(own) == 2 and f"{counts.sum():,.0f}" in own[1]
    assert any(set(reader.rows()[0][2:8]) <= set(line) and "minute" in line for line in lines)
    assert "Hits of exactly" in text and f"Rows 1 to 15 of {len(reader.listed())} are printed" in text
    assert "not ready" not in text and reader.rows()[0][0] in text and not reader.is_visible("#sample-table")


def test_a_phone_clips_no_number_and_hides_no_heading(reader):
    reader.set_viewport_size({"width": 360, "height": 700})
    reader.click("nav >> text=Samples")
    seen = reader.evaluate(
        """() => {
          const heading = document.querySelector("#samples h2");
          const { left, top } = heading.getBoundingClientRect();
          const isCut = (td) => td.scrollWidth > td.clientWidth || td.getBoundingClientRect().right > 351;
          const clipped = all(":is(.tall, aside) td.n").filter(isCut).length;
          const isSeen = document.elementFromPoint(left + 5, top + 5) === heading;
          return [isSeen, clipped, document.documentElement.scrollWidth];
        }"""
    )
    reader.set_viewport_size(WINDOW)
    assert seen == [True, 0, 360]


def test_names_with_markup_stay_text(read, awkward):
    table, reader = awkward[0].table, read(awkward[1])
    assert reader.title() == "<i>Title</i>"
    assert {row[0] for row in reader.rows()[:5]} == set(table.genes["gene"].to_pylist()[:5])
    reader.fill("#search", "ACTB")
    assert "This report has no column of symbols" in reader.words("#not-found")
    reader.fill("#search", "TP53I0")
    counts = [(row[0], float(row[1].replace(",", ""))) for row in reader.rows("#gene-counts tr")[1:]]
    assert counts == list(zip(table.samples, table.counts[:, 4], strict=True))
    reader.fill("#search", gene := r"$$\oops$$")
    for figure in ("gene-chart", "heat-map"):
        words = reader.saved_words(figure)
        assert gene in words and "<b>$5" in words
    reader.fill("#search", gene := table.genes["gene"][0].as_py())
    reader.open(reader.evaluate("location.hash.slice(1)"))
    assert reader.shown_gene() == gene and reader.title() == "<i>Title</i>" and "<" not in reader.url
    reader.open("contrast=<img src=x>&gene=<b>g</b>&padj=<i>&set=<u>&at=<p>")
    assert all(text in reader.words("#address-note") for text in ("<img src=x>", "<b>g</b>", "<i>", "<u>"))
    assert reader.locator("#address-note *").count() == 0


def test_find_keeps_its_text_forgives_a_full_stop_and_offers_near_names(reader):
    reader.fill("#search", "(TP53I3).")
    reader.press("#search", "Enter")
    assert reader.input_value("#search") == "(TP53I3)." and reader.shown_gene() == "TP53I3"
    reader.fill("#search", "SPET2, Sym9")
    reader.click("#not-found >> text=SEPT2")
    assert {row[1] for row in reader.rows()} == {"SEPT2", "Sym9"}


def test_the_chosen_genes_plot_is_in_view(reader):
    def is_in_view():
        reader.click("#gene-table tbody tr:last-child")
        box = reader.locator("#gene-chart .chart").bounding_box()
        return box["y"] > 0 and box["y"] + box["height"] <= reader.viewport_size["height"]

    seen = []
    for width, height in (1280, 800), (1024, 700), (360, 700):
        reader.set_viewport_size({"width": width, "height": height})
        seen.append(is_in_view())
        reader.evaluate("byId('lower').click()")
    reader.set_viewport_size(WINDOW)
    assert seen == [True] * 3


def test_a_tooltip_closes_at_the_next_touch(reader, time_course):
    reader.mouse.click(*reader.pixel("pca-0", *time_course[1].projections[0].scores[7, :2]))
    assert reader.is_visible("#tip")
    reader.dispatch_event("#samples h2", "pointerdown")
    assert not reader.is_visible("#tip")


def test_other_components_end_a_zoom(reader):
    reader.evaluate("figures['pca-0'].zoomTo({ x: [0, 0.1], y: [0, 0.1] })")
    reader.select_option("#components", index=1)
    drawn = reader.chart("pca-0", "chart.glyphs.scatter.data_source.get_length()")
    reader.select_option("#components", index=0)
    assert drawn == 16


def test_the_figures_in_view_follow_a_change_at_once(reader):
    reader.chart("volcano", "0")
    reader.evaluate("isInView = usual.isInView, update({ direction: 1 })")
    reader.pause()
    stale = reader.evaluate("[...outdated].map(figure => figure.node.id)")
    assert "volcano" not in stale and "upset" in stale
    assert reader.evaluate("figures.volcano.spec.legend[0].label").startswith(
        f"{len(reader.listed())} higher"
    )


def test_the_methods_are_copied_and_the_licence_can_be_read(reader):
    reader.click("text=Copy the methods")
    assert all(part in reader.clipboard() for part in ("~ donor + minute", "from sets.tsv", "Benjamini Y"))
    assert "Copyright (c) Anaconda, Inc., and Bokeh Contributors" in reader.text_content("footer")
