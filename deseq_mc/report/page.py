"""The report: one HTML file that needs no network, and draws its charts from the numbers that it holds."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from deseq_mc import __version__
from deseq_mc.arrays import Integers
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.diagnostics import Distances, Overview
from deseq_mc.model.hits import ContrastResults
from deseq_mc.report import answers, chart_data, gene_data, geometry, wording
from deseq_mc.report.assembly import DEFAULT_TITLE, packed_code, packed_json, rendered
from deseq_mc.report.methods import methods_of
from deseq_mc.report.packing import Columns
from deseq_mc.report.totals import layouts_of

SCRIPTS = (
    *("text", "data", "hits", "limits", "address", "search", "selections", "exports", "paged_table"),
    *("labels", "chart", "figure", "results", "gene", "table", "totals", "heat_map", "changes", "pair"),
    *("overlap", "sets", "samples", "described", "main"),
)
# The bytes that the library and the numbers may take, and how far more tests than four raise that.
BUDGET, BUDGET_PER_TEST, LARGEST_BUDGET = 5_700_000, 140_000, 14_400_000


class Siblings(NamedTuple):
    """The other pages of `run --by`. Paths start at this page's folder."""

    column: str
    level: str  # of this page
    summary: str
    pages: Mapping[str, str]  # by level


def page(
    overview: Overview,
    title: str | None = None,
    warnings: Sequence[str] = (),
    siblings: Siblings | None = None,
) -> bytes:
    """Returns the report. `warnings` are those that the analysis gave."""
    table, contrasts, findings = overview.table, overview.contrasts, overview.check.findings
    sample_rows, layouts = list(_sample_rows(overview)), layouts_of(contrasts)
    answer, design = answers.answer_of(overview), design_of(table)
    opening = answers.opening_place(overview, answer)
    has_found = any(map(answers.significant_count, contrasts))
    facts = {
        "title": title,
        "design": design.formula,
        "factor": design.factor,
        "program": f"deseq-mc {__version__}",
        "answer": answer and vars(answer),
        "opening": opening,
        "usualPadj": answers.usual_padj(contrasts[0]),
    }
    return rendered(
        "page.html",
        **vars(overview) | _numbers(overview, facts),
        title=title or DEFAULT_TITLE,
        siblings=siblings,
        design=design,
        answer=answer,
        opening=opening,
        why_no_hits=[] if has_found else answers.why_no_hits(contrasts[opening]),
        warnings=[text for text in dict.fromkeys(warnings) if all(f.message != text for f in findings)],
        layouts=layouts,
        laid_out={place for layout in layouts for place in layout.places},
        flagged={sample: finding.kind for finding in findings for sample in finding.samples},
        sample_rows=sample_rows,
        among_own=sum(row["group"] == row["nearest_group"] for row in sample_rows),
        expressed=np.count_nonzero(table.expressed()),
        has_replicates=np.bincount(overview.conditions.codes).max() > 1,
        replication=wording.replication(overview.conditions, design),
        tallies=[contrast.tally() for contrast in contrasts],
        unassigned=chart_data.unassigned_of(table),
        statuses=_status_totals(contrasts),
        methods=methods_of(overview),
    )


def _numbers(overview: Overview, facts: dict[str, Any]) -> dict[str, Any]:
    """Packs all that the scripts read. The genes' counts get the room that all else leaves."""
    columns, code = Columns(), packed_code(*SCRIPTS)
    described: dict[str, Any] = facts | {
        "rule": vars(overview.contrasts[0].rule),
        "colors": geometry.COLORS,
        "statusWords": {
            name: wording.status_words(name) or name
            for each in overview.contrasts
            for name in each.statuses[1]
            if name != "ok"
        },
        **gene_data.texts_of(overview),
        **gene_data.results_of(overview, columns),
        **chart_data.samples_of(overview, columns),
        **chart_data.charts_of(overview, columns),
        **chart_data.sets_of(overview, columns),
    }
    pieces = [*code, packed_json(described)]
    budget = min(BUDGET + BUDGET_PER_TEST * max(len(overview.contrasts) - 4, 0), LARGEST_BUDGET)
    genes = gene_data.detailed_genes(overview, budget - sum(map(len, pieces)) - columns.size)
    pieces.append(packed_json(gene_data.details_of(overview, genes, described["decimals"], columns)))
    charts = [*described["charts"], *described["contrastCharts"]]
    return {
        "packed": [*pieces, *columns.pieces],
        "detailed": len(genes),
        "charts": charts,
        "has_symbols": described["symbolColumn"] > 0,
    }


def _status_totals(contrasts: Sequence[ContrastResults]) -> dict[str, list[int]]:
    totals: dict[str, list[int]] = {"ok": [0] * len(contrasts)}
    for place, contrast in enumerate(contrasts):
        codes, names = contrast.statuses
        for name, total in zip(names, np.bincount(codes, minlength=1).tolist(), strict=True):
            totals.setdefault(name, [0] * len(contrasts))[place] = total
    return totals


def _sample_rows(overview: Overview) -> Iterator[dict[str, Any]]:
    table, codes = overview.table, overview.conditions.codes
    for sample, nearest in enumerate(_nearest(overview.distances)):
        yield {
            "name": table.samples[sample],
            "group": codes[sample],
            "reads": table.counts[sample].sum(),
            "detected": np.count_nonzero(table.counts[sample]),
            "size_factor": table.size_factors[sample],
            "nearest": table.samples[nearest],
            "nearest_group": codes[nearest],
        }


def _nearest(distances: Distances) -> Integers:
    return np.argmin(distances.values + np.diag(np.full(len(distances.values), np.inf)), axis=1)
