"""The page's numbers of the samples, the fit and the gene sets."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pyarrow.compute as pc

from deseq_mc.arrays import Integers
from deseq_mc.methods import PRIOR
from deseq_mc.model.columns import codes_of, numpy_of, single_chunk
from deseq_mc.model.counts import CountTable, spread
from deseq_mc.model.diagnostics import Grouping, Overview
from deseq_mc.model.genes import gene_labels
from deseq_mc.model.hits import ContrastResults
from deseq_mc.model.results import Results
from deseq_mc.report.charts import bias, fit, pvalues, trust
from deseq_mc.report.charts.chart import Bars, Chart, Line, Points
from deseq_mc.report.geometry import MANY_POINTS
from deseq_mc.report.packing import Columns, p_codes

COMPONENTS = 6
MOST_KEYS = 24  # of a legend
LOG_STEPS = 40  # in a power of ten: about two pixels
MOST_SET_ROWS = 20_000  # of all contrasts together, unless more are hits


def samples_of(overview: Overview, columns: Columns) -> dict[str, Any]:
    """Packs the sample sheet, and the numbers of the charts of the samples."""
    table, distances = overview.table, overview.distances
    assert table.experiment is not None
    projections = [
        vars(each) | {"scores": each.scores[:, :COMPONENTS].T.round(3), "shares": each.shares[:COMPONENTS]}
        for each in overview.projections
    ]
    return {
        "samples": table.samples,
        "sheet": list(table.experiment.sheet.columns.items()),
        "sizeFactors": table.size_factors,
        "reads": table.counts.sum(axis=1),
        "unassigned": unassigned_of(table),
        "flagged": [sample for finding in overview.check.findings for sample in finding.samples],
        "conditions": _grouping(overview.conditions),
        "covariate": _grouping(overview.covariate),
        "subjects": _grouping(overview.subjects),
        "courses": [
            vars(course) | {"series": _grouping(course.series), "ticks": list(course.ticks.items())}
            for course in overview.courses
        ],
        "projections": projections,
        "factors": [vars(factor) for factor in overview.shared.factors],
        "distances": {"order": distances.order, "values": columns.add_rounded(distances.values, 1000)},
    }


def charts_of(overview: Overview, columns: Columns) -> dict[str, Any]:
    """Returns the charts that no control changes, by the ids of their figures on the page."""
    table, variances, contrasts = overview.table, overview.variances, overview.contrasts
    prior = fit.prior(table, variances) if variances and variances.spread is not None else None
    uses_columns = not all(contrast.method and contrast.method.needs == PRIOR for contrast in contrasts)
    of_all = {
        "prior": prior,
        "dispersion": fit.dispersions(table) if uses_columns or not prior else None,
        "mean-variance": variances and fit.mean_variance(table, variances),
        "distribution": fit.distribution(table),
        **{f"bias-{place}": chart for place, chart in enumerate(bias.curves(table, overview.conditions))},
    }
    curves = [overview.filterings.get(contrast.name) for contrast in contrasts]
    of_each: dict[str, list[Chart | None]] = {
        "pvalues": [pvalues.pvalues(contrast) for contrast in contrasts],
        "filtering": [
            pvalues.filtering(curve, contrast) if curve else None
            for curve, contrast in zip(curves, contrasts, strict=True)
        ],
        "shuffles": [_shuffles(overview, contrast) for contrast in contrasts],
        "omissions": [_omissions(overview, contrast) for contrast in contrasts],
    }
    return {
        "charts": {name: _packed_chart(chart, columns) for name, chart in of_all.items() if chart},
        "contrastCharts": {
            name: [chart and _packed_chart(chart, columns) for chart in charts]
            for name, charts in of_each.items()
            if any(charts)
        },
    }


def _shuffles(overview: Overview, contrast: ContrastResults) -> Chart | None:
    checks = overview.checks.get(contrast.name)
    found = checks.shuffles if checks else None
    return trust.shuffles(found, contrast) if found and found.hits else None


def _omissions(overview: Overview, contrast: ContrastResults) -> Chart | None:
    checks = overview.checks.get(contrast.name)
    found = checks.omissions if checks else None
    return trust.omissions(found, contrast) if found and found.hits_without else None


def _packed_chart(chart: Chart, columns: Columns) -> dict[str, Any]:
    """Returns the description in the form that `scripts/described.js` reads."""
    markers = {Bars: "square", Points: "circle", Line: "dash"}

    def points_of(points: Points) -> dict[str, Any]:
        style = {"color": points.color, "names": points.names, "isCrowded": len(points.x) > MANY_POINTS}
        if points.genes is None:
            return style | _numbers_of(points, "x", "y")
        values = spread(np.asarray(points.y), points.genes)
        return style | {"isOfGenes": True, "y": columns.add_rounded(values, LOG_STEPS)}

    return {
        "title": chart.title,
        "notes": chart.notes,
        "x": vars(chart.x) | {"range": chart.range_of("x")},
        "y": vars(chart.y) | {"range": chart.range_of("y")},
        "bars": [
            {"color": bars.color} | _numbers_of(bars, "left", "right", "bottom", "top") for bars in chart.bars
        ],
        "points": [points_of(points) for points in chart.points],
        "lines": [
            {"color": line.color, "name": line.name, "isThin": line.is_thin} | _numbers_of(line, "x", "y")
            for line in chart.lines
        ],
        "legend": [
            {"label": label, "color": layer.color, "marker": markers[type(layer)]}
            for label, layer in chart.legend().items()
        ][:MOST_KEYS],
    }


def _numbers_of(layer: Bars | Points | Line, *names: str) -> dict[str, Any]:
    """Returns these fields to three decimals. JSON has no NaN, so the text stands for it."""
    rounded = {name: np.round(getattr(layer, name), 3).tolist() for name in names}
    return {
        name: [value if math.isfinite(value) else "NaN" for value in values]
        for name, values in rounded.items()
    }


def unassigned_of(table: CountTable) -> dict[str, list[int]]:
    """Returns each sample's reads that the counter gave to no gene, by their kind."""
    own = [table.unassigned.get(sample, {}) for sample in table.samples]
    kinds = dict.fromkeys(kind for reads in own for kind, count in reads.items() if count)
    return {kind: [reads.get(kind, 0) for reads in own] for kind in kinds}


def sets_of(overview: Overview, columns: Columns) -> dict[str, Any]:
    """Packs each contrast's best gene sets, with the rows of the genes that carry them."""
    described = []
    for contrast in overview.sets:
        most = max(MOST_SET_ROWS // len(overview.sets), np.count_nonzero(contrast.hits))
        rows = contrast.ranked(np.ones_like(contrast.hits))[:most]
        sets = contrast.results.take(rows)
        members, kept, named = _carriers(overview.table, sets)
        texts = [name for name in ("set", "description", "namespace", "direction", "group") if sets.has(name)]
        fields = {name: sets.column(name).to_pylist() for name in texts}
        fields |= {name: columns.add(p_codes(sets.numbers(name))) for name in ("pvalue", "padj")}
        fields |= {name: columns.add_rounded(sets.numbers(name), 100) for name in ("size", "effect")}
        fields |= {"isHit": columns.add(contrast.hits[rows])}
        fields |= {"end": columns.add(np.cumsum(kept)), "unplaced": columns.add(named - kept)}
        described.append(
            {
                "name": contrast.name,
                "total": len(contrast.hits),
                "fields": fields,
                "members": columns.add(members),
            }
        )
    return {"sets": described}


def _carriers(table: CountTable, sets: Results) -> tuple[Integers, Integers, Integers]:
    """Returns the rows of all the sets' genes, how many of them each set has, and how many it names.

    A table without `gene_ids` may name genes by a symbol that several share. Those are left out, not guessed.
    """
    lists = pc.split_pattern(single_chunk(sets.column("gene_ids" if sets.has("gene_ids") else "genes")), ";")
    codes, names = codes_of(lists.flatten())
    owners = np.repeat(np.arange(len(lists)), np.diff(numpy_of(lists.offsets)))
    row_of = {gene: row for row, gene in enumerate(table.genes.column(0).to_pylist())}
    if not sets.has("gene_ids"):
        expressed = np.flatnonzero(table.expressed())
        labels = gene_labels(table.genes, expressed)
        uses = Counter(labels)
        row_of |= {
            label: row if uses[label] == 1 else -1
            for label, row in zip(labels, expressed.tolist(), strict=True)
        }
    rows = np.array([row_of.get(name, -1) for name in names], dtype=np.int64)[codes]
    is_named = np.array([name not in ("", "NA") for name in names], dtype=bool)[codes] | (rows >= 0)
    kept, named = (np.bincount(owners[chosen], minlength=len(lists)) for chosen in (rows >= 0, is_named))
    return rows[rows >= 0], kept, named


def _grouping(grouping: Grouping | None) -> dict[str, Any] | None:
    return vars(grouping) if grouping else None
