import math
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deseq_mc.report import gene_data, packing
from deseq_mc.report.page import page
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.options.experiment import ExperimentOptions
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.simulate import simulate


class Page(HTMLParser):
    """Checks that the tags nest, and that links have targets."""

    def __init__(self, html):
        super().__init__()
        self.open, self.tags, self.ids, self.links, self.words = [], [], [], [], []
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

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.words += [data] if not {"script", "style"} & set(self.open) else []


def test_sections_come_in_order(time_course):
    order = ["summary", "totals", "genes", "overlap", "sets", "samples", "diagnostics", "methods"]
    assert [name for name in Page(time_course[2]).ids if name in order] == order


def test_names_stay_text(awkward):
    parsed = Page(awkward[1])
    assert awkward[1].count("<script>") == 1
    for name in (*awkward[0].table.samples, "<i>Title</i>"):
        assert name in parsed.text
    assert "genes are higher in =A1 & $6 than in <b>$5." in parsed.text


@pytest.mark.parametrize(
    ("hits", "words"), [(0, "No gene is a hit."), (1, "1 gene is lower in B than in A.")]
)
def test_none_or_one_hit(overview, hits, words):
    table = simulate(SimulateOptions(genes=200, conditions=2, changed=0, seed=1)).table
    table.counts[:3, table.counts.min(axis=0).argmax()] *= 50**hits
    numbers = overview(table)
    assert [contrast.tally()["hits"] for contrast in numbers.contrasts] == [hits, hits]
    parsed = Page(page(numbers))
    assert ("no-hits" in parsed.ids) != bool(hits)
    assert words in parsed.text and "No sample looks failed or swapped." in parsed.text
    summary = parsed.text.split("How many genes changed?")[0]
    assert "A hidden batch looks the same" in summary and "by their expression makes false hits" in summary
    assert parsed.text.count("could have found a") == 2 and "deseq-mc power fit.parquet" in parsed.text


def test_an_interaction_without_hits_says_what_it_could_have_found(overview):
    table = simulate(SimulateOptions(genes=200, conditions=2, replicates=6, batches=2, changed=0)).table
    crossed = set_experiment(table, None, ExperimentOptions(design="~ batch * condition"))
    text = Page(page(overview(crossed))).text
    assert re.search(r"With 3 replicates a group.{,200} a difference of changes must be larger", text)


def test_twelve_conditions_get_a_grid(overview):
    table = simulate(SimulateOptions(genes=150, conditions=12, replicates=2, fold_change=8)).table
    numbers = overview(table, multi_method="moderated")
    html = page(numbers).decode()
    assert Page(html).tags.count("option") > 67
    grid = re.findall(r'data-count="\d+ \w+">(\d+)</a>', html)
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
    assert "Something else is odd." in parsed.text and "No sample looks" not in parsed.text


def test_one_gene_without_replicates(overview):
    table = simulate(SimulateOptions(genes=50, conditions=2, replicates=1)).table
    parsed = Page(page(overview(table.take(np.array([table.counts.min(axis=0).argmax()])), value=0.1)))
    assert "too few replicates or genes" in parsed.text and "mean-variance" not in parsed.ids


def test_a_table_too_large_for_the_page_keeps_the_counts_of_the_hits(awkward, monkeypatch):
    numbers = replace(awkward[0], contrasts=awkward[0].contrasts[-1:])
    monkeypatch.setattr(gene_data, "FEWEST_DETAILED", 1)
    detailed = gene_data.detailed_genes(numbers, room=500)
    assert len(detailed) < 30 and set(np.flatnonzero(numbers.contrasts[0].hits)) <= set(detailed)


def test_totals_of_statuses_and_unassigned_reads(time_course):
    text = Page(time_course[2]).text
    statuses = time_course[1].contrasts[1].results.column("status").to_pylist()
    assert f"minute 15 against 0 {statuses.count('ok')} " in text and "16,000 no_feature" in text


@given(st.integers(10, 99), st.integers(-21, -2), st.sampled_from([-1, 0, 1]), st.floats(0, 1))
def test_packed_pvalues_compare_with_a_limit_as_the_whole_ones_do(digits, power, side, other):
    limit = float(f"{digits}e{power}")
    values = np.array([limit, np.nextafter(limit, limit + side), other])
    codes = packing.p_codes(values)
    assert ((codes > codes[0]) == (values < limit)).all()


@given(st.integers(101, 999), st.booleans(), st.sampled_from([-1, 0, 1]), st.floats(-1e4, 1e4))
def test_packed_changes_compare_with_a_limit_as_the_whole_ones_do(digits, is_fold, side, other):
    limit = math.log2(digits / 100) if is_fold else digits / 100
    values = np.array([limit, -np.nextafter(limit, limit + side), other, np.inf])
    codes = packing.change_codes(values, packing.change_edges([values], 2, None))
    assert ((codes // 2 >= codes[0] // 2) == (np.abs(values) >= limit)).all()


def test_making_the_page_imports_no_plotting_library(testdata, tmp_path):
    line = [sys.executable, "-X", "importtime", "-m", "deseq_mc", "run", testdata / "counts.tsv", "-q"]
    done = subprocess.run(
        [*line, "-s", testdata / "samples.tsv", "-o", tmp_path], capture_output=True, text=True, check=True
    )
    assert "jinja2" in done.stderr and not re.search(r"matplotlib|bokeh|pandas|scipy\.cluster", done.stderr)


def test_the_audits_finding_is_shown_once(overview):
    table = simulate(SimulateOptions(genes=1000, replicates=4, batches=2)).table
    table.counts[::2, ::2] *= 3
    numbers = overview(set_experiment(table, None, ExperimentOptions(design="~ condition", ignore=["batch"])))
    message = next(finding.message for finding in numbers.check.findings if "'batch'" in finding.message)
    text = Page(page(numbers, warnings=[message])).text
    assert text.count(message) == 1 and "The design does not fit the samples" in text


def test_a_sample_with_less_weight_is_named_in_the_summary_and_the_methods(overview):
    table = simulate(SimulateOptions(genes=1000, replicates=4)).table
    table.counts[1] = np.round(table.counts[1] * np.random.default_rng(0).lognormal(0, 0.7, 1000))
    text = Page(page(overview(table))).text
    assert "give less weight to a sample" in text and f"given less weight: {table.samples[1]} (" in text
    assert "No sample looks failed" not in text


def test_the_dispersions_on_show_are_those_that_the_tests_used(overview):
    table = simulate(SimulateOptions(genes=200)).table
    by_method = [overview(table), overview(table, pairwise_method="wald", multi_method="lrt")]
    assert [{"prior", "dispersion"} & set(Page(page(each)).ids) for each in by_method] == [
        {"prior"},
        {"dispersion"},
    ]


def test_many_extreme_counts_are_named_in_the_summary(overview):
    table = simulate(SimulateOptions(genes=1000, conditions=2, replicates=8)).table
    table.counts[np.arange(200) % 16, np.arange(200)] = 60 * table.counts[:, :200].max(axis=0) + 500
    assert "genes have the status 'outlier'" in Page(page(overview(table))).text
