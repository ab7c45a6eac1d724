"""The page's numbers of the samples, the fit and the gene sets."""

import math
from typing import Any

import numpy as np
import pyarrow.compute as pc

from deseq_mc.model.columns import codes_of, numpy_of, single_chunk
from deseq_mc.model.counts import CountTable, spread
from deseq_mc.model.diagnostics import Grouping, Overview
from deseq_mc.report.charts import fit, pvalues
from deseq_mc.report.charts.chart import Bars, Chart, Line, Points
from deseq_mc.report.geometry import MANY_POINTS
from deseq_mc.report.packing import Columns, p_codes

COMPONENTS = 6
LOG_STEPS = 40  # in a power of ten: about two pixels
MOST_SET_ROWS = 20_000  # of all contrasts together, unless more are hits


def samples_of(overview: Overview, columns: Columns) -> dict[str, Any]:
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
    of_all = {
        "dispersion": fit.dispersions(table, variances),
        "mean-variance": variances and fit.mean_variance(table, variances),
        "distribution": fit.distribution(table),
    }
    curves = [overview.filterings.get(contrast.name) for contrast in contrasts]
    of_each: dict[str, list[Chart | None]] = {
        "pvalues": [pvalues.pvalues(contrast) for contrast in contrasts],
        "filtering": [
            pvalues.filtering(curve, contrast) if curve else None
            for curve, contrast in zip(curves, contrasts, strict=True)
        ],
    }
    return {
        "charts": {name: _packed_chart(chart, columns) for name, chart in of_all.items() if chart},
        "contrastCharts": {
            name: [chart and _packed_chart(chart, columns) for chart in charts]
            for name, charts in of_each.items()
        },
    }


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
        ],
    }


def _numbers_of(layer: Bars | Points | Line, *names: str) -> dict[str, Any]:
    """Returns these fields to three decimals. JSON has no NaN, so the text stands for it."""
    rounded = {name: np.round(getattr(layer, name), 3).tolist() for name in names}
    return {
        name: [value if math.isfinite(value) else "NaN" for value in values]
        for name, values in rounded.items()
    }


def unassigned_of(table: CountTable) -> dict[str, list[int]]:
    """By kind, the reads of each sample."""
    own = [table.unassigned.get(sample, {}) for sample in table.samples]
    kinds = dict.fromkeys(kind for reads in own for kind, count in reads.items() if count)
    return {kind: [reads.get(kind, 0) for reads in own] for kind in kinds}


def sets_of(overview: Overview, columns: Columns) -> dict[str, Any]:
    described = []
    for contrast in overview.sets:
        most = max(MOST_SET_ROWS // len(overview.sets), np.count_nonzero(contrast.hits))
        rows = contrast.ranked(np.ones_like(contrast.hits))[:most]
        sets = contrast.results.take(rows)
        genes = pc.split_pattern(single_chunk(sets.column("genes")), ";")
        members, names = codes_of(genes.flatten())
        texts = [name for name in ("set", "description", "direction", "group") if sets.has(name)]
        fields = {name: sets.column(name).to_pylist() for name in texts}
        fields |= {name: columns.add(p_codes(sets.numbers(name))) for name in ("pvalue", "padj")}
        fields |= {name: columns.add_rounded(sets.numbers(name), 100) for name in ("size", "effect")}
        fields |= {"isHit": columns.add(contrast.hits[rows]), "end": columns.add(numpy_of(genes.offsets)[1:])}
        described.append(
            {
                "name": contrast.name,
                "total": len(contrast.hits),
                "fields": fields,
                "members": columns.add(members),
                "names": names,
            }
        )
    return {"sets": described}


def _grouping(grouping: Grouping | None) -> dict[str, Any] | None:
    return vars(grouping) if grouping else None
