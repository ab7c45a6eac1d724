"""The report: one HTML file that needs no network, and draws its charts from the numbers that it holds."""

import importlib.util
import json
from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from deseq_mc import __version__
from deseq_mc.arrays import Integers
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.diagnostics import Distances, Overview
from deseq_mc.model.hits import ContrastResults
from deseq_mc.report import chart_data, gene_data, geometry, wording
from deseq_mc.report.methods import methods_of
from deseq_mc.report.packing import Columns, packed

Sides = tuple[str, ...]

DEFAULT_TITLE = "Differential expression report"
MOST_LISTED = 6
# The bytes that the library and the numbers may take, and how far more tests than four raise that.
BUDGET, BUDGET_PER_TEST, LARGEST_BUDGET = 5_700_000, 140_000, 14_400_000


def page(overview: Overview, title: str | None = None, warnings: Sequence[str] = ()) -> bytes:
    """`warnings` are those that the analysis gave."""
    table, findings = overview.table, overview.check.findings
    sample_rows = list(_sample_rows(overview))
    html = (
        environment()
        .get_template("page.html")
        .render(
            vars(overview) | _numbers(overview),
            title=title or DEFAULT_TITLE,
            version=__version__,
            design=design_of(table),
            warnings=[text for text in dict.fromkeys(warnings) if all(f.message != text for f in findings)],
            pair_counts=_pair_counts(overview),
            flagged={sample: finding.kind for finding in findings for sample in finding.samples},
            sample_rows=sample_rows,
            among_own=sum(row["group"] == row["nearest_group"] for row in sample_rows),
            expressed=np.count_nonzero(table.expressed()),
            group_sizes=np.bincount(overview.conditions.codes).tolist(),
            tallies=[contrast.tally() for contrast in overview.contrasts],
            unassigned=chart_data.unassigned_of(table),
            statuses=_status_totals(overview.contrasts),
            methods=methods_of(overview),
        )
    )
    return html.encode(errors="replace")


def _numbers(overview: Overview) -> dict[str, Any]:
    """The genes' counts get the room that all else leaves."""
    columns, library = Columns(), packed(_library())
    described = {
        "rule": vars(overview.contrasts[0].rule),
        "colors": geometry.COLORS,
        "statusWords": wording.STATUS_WORDS,
        **gene_data.texts_of(overview),
        **gene_data.results_of(overview, columns),
        **chart_data.samples_of(overview, columns),
        **chart_data.charts_of(overview, columns),
        **chart_data.sets_of(overview, columns),
    }
    description = _packed_json(described)
    budget = min(BUDGET + BUDGET_PER_TEST * max(len(overview.contrasts) - 4, 0), LARGEST_BUDGET)
    genes = gene_data.detailed_genes(overview, budget - len(library) - len(description) - columns.size)
    details = _packed_json(gene_data.details_of(overview, genes, described["decimals"], columns))
    return {"packed": [library, description, details, *columns.pieces], "detailed": len(genes)}


def _packed_json(value: Any) -> str:
    return packed(json.dumps(value, separators=(",", ":"), default=lambda array: array.tolist()).encode())


def _library() -> bytes:
    """BokehJS, from the installed package. Importing that would take longer than the analysis."""
    spec = importlib.util.find_spec("bokeh")
    assert spec is not None and spec.origin is not None
    folder = Path(spec.origin).parent / "server" / "static" / "js"
    return b"\n".join((folder / name).read_bytes() for name in ("bokeh.min.js", "bokeh-api.min.js"))


def environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader([Path(__file__).with_name(name) for name in ("templates", "scripts")])
    made = jinja2.Environment(
        loader=loader,
        autoescape=True,
        optimized=False,  # Each template runs once.
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"thousands": "{:,.0f}".format, "plural": wording.plural}
    made.globals |= {
        "source": lambda name: loader.get_source(made, name)[0],
        "wording": wording,
        "color_of": geometry.color_of,
    }
    return made


def _pair_counts(overview: Overview) -> dict[Sides, tuple[int, str]]:
    """If many contrasts fill a grid of the conditions: the contrast and side that each cell counts."""
    cells: dict[Sides, tuple[int, str]] = {}
    for place, contrast in enumerate(overview.contrasts):
        if contrast.is_directed:
            cells |= {
                contrast.hypothesis.sides: (place, "up"),
                contrast.hypothesis.sides[::-1]: (place, "down"),
            }
    pairwise = sum(not contrast.is_multi for contrast in overview.contrasts)
    is_grid = set(cells) == set(permutations(overview.conditions.levels, 2)) and len(cells) == 2 * pairwise
    return cells if is_grid and pairwise > MOST_LISTED else {}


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
