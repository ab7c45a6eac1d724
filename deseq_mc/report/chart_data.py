"""The page's numbers of the samples, the fit and the gene sets."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from deseq_mc.model.columns import codes_of, numpy_of, single_chunk
from deseq_mc.model.counts import CountTable, spread
from deseq_mc.model.diagnostics import Grouping, Overview
from deseq_mc.report import geometry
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


def diagnostics_of(overview: Overview, columns: Columns) -> dict[str, Any]:
    table = overview.table
    assert table.fit is not None
    expressed = table.expressed()
    charts = [geometry.dispersion_chart(table.fit, overview.variances)]
    charts += [geometry.variance_chart(overview.variances)] if overview.variances else []
    filterings = (overview.filterings.get(contrast.name) for contrast in overview.contrasts)
    return {
        "meanCharts": [
            {
                "title": chart.title,
                "yLabel": chart.y_label,
                "clouds": [
                    (label, color, columns.add_rounded(spread(values, expressed), LOG_STEPS))
                    for label, color, values in chart.clouds
                ],
                "curves": [
                    (line.label, line.color, *np.round(chart.curve(line), 3)) for line in chart.curves
                ],
            }
            for chart in charts
        ],
        "distribution": geometry.count_histogram(table),
        "pvalues": [geometry.pvalue_histogram(contrast) for contrast in overview.contrasts],
        "filterings": [curve and vars(curve) for curve in filterings],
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
