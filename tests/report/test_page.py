import base64
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from deseq_mc.report import gene_data
from deseq_mc.report.page import page
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.simulate import simulate


class Page(HTMLParser):
    """Checks that the tags nest, that links have targets, and that every figure is valid SVG in the file."""

    def __init__(self, html):
        super().__init__()
        self.open, self.tags, self.ids, self.links, self.words, self.figures = [], [], [], [], [], {}
        self.feed(html if isinstance(html, str) else html.decode())
        assert not self.open and len(self.ids) == len(set(self.ids))
        assert {link.removeprefix("#") for link in self.links} <= {*self.ids, "data:,"}
        self.text = " ".join("".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append(tag)
        self.open += [tag] * (tag not in ("meta", "link", "img", "input"))
        self.ids += [attributes["id"]] if "id" in attributes else []
        self.links += [attributes["href"]] if "href" in attributes else []
        if "src" in attributes:
            svg = base64.b64decode(
                attributes["src"].removeprefix("data:image/svg+xml;base64,"), validate=True
            )
            self.figures.setdefault(attributes["alt"], []).append(
                " ".join(ElementTree.fromstring(svg).itertext())
            )

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.words += [data] if not {"script", "style"} & set(self.open) else []


def test_sections_come_in_order(awkward):
    order = ["summary", "samples", "multi", "contrasts", "diagnostics", "genes", "methods"]
    assert [name for name in Page(awkward[1]).ids if name in order] == order


def test_names_stay_text(awkward):
    parsed = Page(awkward[1])
    assert parsed.tags.count("script") == 3
    for name in (*awkward[0].table.samples, "</script><script>", "<i>Title</i>"):
        assert name in parsed.text
    assert "genes are higher in =A1 & $6 than in <b>$5." in parsed.text
    assert r"$\oops$" in parsed.figures["Volcano plot"][0] and "=1+1" in parsed.figures["Volcano plot"][0]
    assert "日本" in parsed.figures["Depths and size factors"][0]


@pytest.mark.parametrize(
    ("hits", "words"), [(0, "No gene is a hit."), (1, "1 gene is lower in B than in A.")]
)
def test_none_or_one_hit(overview, hits, words):
    table = simulate(SimulateOptions(genes=200, conditions=2, changed=0, seed=1)).table
    table.counts[:3, table.counts.min(axis=0).argmax()] *= 50**hits
    numbers = overview(table)
    assert [contrast.tally()["hits"] for contrast in numbers.contrasts] == [hits, hits]
    parsed = Page(page(numbers))
    assert words in parsed.text and "No sample looks failed or swapped." in parsed.text
    assert len(parsed.figures.get("Patterns of the hits", [])) == hits


def test_twelve_conditions_get_a_grid_and_the_first_figures(overview, monkeypatch):
    monkeypatch.setattr("deseq_mc.report.page.MOST_DRAWN", 2)
    monkeypatch.setattr("deseq_mc.steps.present.overview.MOST_DRAWN", 2)
    numbers = overview(simulate(SimulateOptions(genes=150, conditions=12, replicates=2, fold_change=8)).table)
    html = page(numbers).decode()
    parsed = Page(html)
    assert sum(name.startswith("contrast-") for name in parsed.ids) == 67
    assert len(parsed.figures["MA plot"]) == 2
    grid = re.findall(r'<a href="#contrast-\d+">(\d+)</a>', html)
    tally = next(contrast for contrast in numbers.contrasts if contrast.name == "L_vs_A").tally()
    assert len(grid) == 132 and (int(grid[-11]), int(grid[10])) == (tally["up"], tally["down"])


def test_two_hundred_samples_with_a_swap(overview):
    table = simulate(
        SimulateOptions(genes=150, conditions=2, replicates=100, changed=0.3, fold_change=8)
    ).table
    table.counts[[3, 150]] = table.counts[[150, 3]]
    parsed = Page(page(overview(table), warnings=["Something else is odd."]))
    first, second = table.samples[3], table.samples[150]
    assert f"Samples '{first}' (A) and '{second}' (B) may be swapped" in parsed.text
    assert first in parsed.figures["Principal components"][0]
    assert "Something else is odd." in parsed.text and "No sample looks" not in parsed.text


def test_one_gene_without_replicates(overview):
    table = simulate(SimulateOptions(genes=50, conditions=2, replicates=1)).table
    parsed = Page(page(overview(table.take(np.array([table.counts.min(axis=0).argmax()])), value=0.1)))
    assert "too few replicates or genes" in parsed.text and "Mean and variance" not in parsed.figures


def test_a_table_too_large_for_the_page_keeps_the_hits(awkward, monkeypatch):
    numbers = replace(awkward[0], contrasts=awkward[0].contrasts[1:])
    assert len(gene_data.listed_genes(numbers)) == 300
    monkeypatch.setattr(gene_data, "BUDGET", 500)
    monkeypatch.setattr(gene_data, "BUDGET_PER_CONTRAST", 0)
    listed = gene_data.listed_genes(numbers)
    assert len(listed) < 30 and set(np.flatnonzero(numbers.contrasts[0].hits)) <= set(listed)
