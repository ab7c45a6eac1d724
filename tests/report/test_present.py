"""The numbers behind the figures of time courses, shared hits and distances; and the labels of points."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import pdist, squareform

from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import Experiment, SampleSheet
from deseq_mc.report.charts.fit import prior
from deseq_mc.report.plots.gene_plots import counts
from deseq_mc.report.plots.point_labels import label_points
from deseq_mc.stats.samples.ordination import clustered_order
from deseq_mc.steps.present.courses import courses_of, subjects_of
from deseq_mc.steps.present.expression import variances_of
from deseq_mc.steps.present.overlap import overlap_of


def table_of(formula, **columns):
    samples = tuple(f"s{number}" for number in range(12))
    sheet = SampleSheet(
        samples, {name: tuple(text.split() * (12 // len(text.split()))) for name, text in columns.items()}
    )
    return CountTable(pa.table({"gene": ["g"]}), samples, np.ones((12, 1)), Experiment(sheet, formula))


@pytest.mark.parametrize(
    ("labels", "ticks"),
    [
        ("30 0 120", {"0": 0, "30": 30, "120": 120}),
        ("day7 day0 day2", {"day0": 0, "day2": 2, "day7": 7}),
        ("0uM 0.1uM 1uM 100uM", {"0uM": 0, "0.1uM": 1, "1uM": 2, "100uM": 3}),
        ("30min 2h 6h", None),
        ("clone1 clone2 clone3", None),
        ("0 24", None),
    ],
)
def test_which_labels_make_an_axis(labels, ticks):
    assert [course.ticks for course in courses_of(table_of("~ x", x=labels))] == ([ticks] if ticks else [])


@pytest.mark.parametrize("formula", ["~ condition", "~ strain * minute"])
def test_a_line_for_each_strain(formula):
    table = table_of(formula, condition="a b c d e f", strain="wt wt wt mut mut mut", minute="0 15 30")
    (course,) = courses_of(table)
    assert (course.name, course.series.levels, course.is_tested) == ("minute", ("wt", "mut"), True)


@pytest.mark.parametrize(
    ("formula", "name"), [("~ donor + x", "donor"), ("~ x + (1|donor)", "donor"), ("~ batch + x", None)]
)
def test_subjects_are_joined_and_batches_are_not(formula, name):
    table = table_of(formula, x="a b c", donor="p p p q q q r r r s s s", batch="u u u u u u v v v v v v")
    assert getattr(subjects_of(table), "name", None) == name


@pytest.mark.parametrize("direction", [None, "down"])
def test_each_hit_counts_under_exactly_its_contrasts(time_course, direction):
    rows = time_course[0].pairwise.table.to_pandas()
    rows["hit"] = (rows.padj < 0.05 / 3) & ((rows.log2FoldChange < 0) | (direction is None))
    expected = Counter(rows.groupby("gene").hit.apply(tuple))
    del expected[False, False, False]
    found = overlap_of(time_course[1].contrasts[1:], direction)
    assert dict(zip(map(tuple, found.members), found.sizes, strict=True)) == expected


@pytest.mark.parametrize("samples", [2, 7, 40])
def test_samples_are_ordered_as_by_scipy(samples):
    distances = pdist(np.random.default_rng(samples).normal(size=(samples, 5)))
    assert (
        clustered_order(squareform(distances)).tolist() == leaves_list(linkage(distances, "average")).tolist()
    )


def test_crowded_labels_are_tied_to_their_own_points_and_cover_no_other():
    points = np.random.default_rng(0).normal(0, 0.12, (10, 2))
    axes = Figure((5, 4)).subplots()
    axes.set(xlim=(-1, 1), ylim=(-1, 1))
    label_points(axes, points, [f"GENE{number}" for number in range(10)])
    assert len(axes.texts) >= 9
    boxes = [text.get_window_extent() for text in axes.texts]
    for text, line, box in zip(axes.texts, axes.lines, boxes, strict=True):
        assert line.get_xydata() == pytest.approx(
            np.array([points[int(text.get_text()[4:])], text.get_position()])
        )
        assert box.count_overlaps(boxes) == 1 and not box.count_contains(axes.transData.transform(points))


def test_the_prior_is_drawn_through_the_genes(time_course):
    table = time_course[1].table
    chart = prior(table, variances_of(table))
    deep = chart.points[0].x > 2
    assert 10 ** np.median(chart.lines[0].y[chart.lines[0].x > 2]) == pytest.approx(1 / 25, rel=0.2)
    assert 10 ** np.median(chart.points[0].y[deep]) == pytest.approx(1 / 25, rel=0.5)


def test_plot_counts_joins_each_donor_along_the_time(time_course):
    numbers = time_course[1]
    figure = counts(numbers.table, np.array([9]), numbers.conditions, numbers.courses[0], numbers.subjects)
    logs = np.log10(numbers.table.normalized()[:, 9] + 0.5).reshape(4, 4)
    lines = np.array([line.get_xydata() for line in figure.axes[0].lines if line.get_linestyle() == "-"])
    assert (lines[:, :, 0] == [0, 15, 30, 120]).all()
    assert lines[:, :, 1] == pytest.approx(np.vstack([logs, logs.mean(axis=0)]))
